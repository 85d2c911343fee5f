#include "core/profile/query/query.h"

void query_copy(const struct query *query, struct query *copy)
{
	*copy = *query;
	vec_unshare(&copy->events);
	vec_unshare(&copy->pids);
	vec_unshare(&copy->tids);
	vec_unshare(&copy->ignored);
	copy->ignore = xstrdup_or_null(query->ignore);
	copy->comm = xstrdup_or_null(query->comm);
	copy->label_value = xstrdup_or_null(query->label_value);
	copy->dso = xstrdup_or_null(query->dso);
	copy->focus = xstrdup_or_null(query->focus);
	copy->filter = xstrdup_or_null(query->filter);
	copy->by_label = xstrdup_or_null(query->by_label);
	copy->weight_label = xstrdup_or_null(query->weight_label);
	folding_copy(&query->folding, &copy->folding);
}

void query_free(struct query *query)
{
	vec_free(&query->events);
	vec_free(&query->pids);
	vec_free(&query->tids);
	vec_free(&query->ignored);
	free(query->ignore);
	free(query->comm);
	free(query->label_value);
	free(query->dso);
	free(query->focus);
	free(query->filter);
	free(query->by_label);
	free(query->weight_label);
	folding_free(&query->folding);
	*query = (struct query){0};
}

bool query_has_event(const struct query *query, uint32_t event)
{
	bool listed = query->events.count == 0;

	vec_each(wanted, &query->events)
		listed |= *wanted == event;
	return event == query->event || (query->other_events && listed);
}

bool query_filters(const struct query *query)
{
	return query->pids.count || query->tids.count || query->comm || query->label_value ||
	       query->dso || query->focus || query->filter || query->through || query->ignore ||
	       query->ignored.count || query->no_idle || query->longer_than;
}
