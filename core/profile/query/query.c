#include "core/profile/query/query.h"

static char *copy_text(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

#define own_items(vec)                                                                             \
	do {                                                                                       \
		(vec)->capacity = (vec)->count;                                                    \
		(vec)->items = xmemdup((vec)->items, vec_bytes(vec));                              \
	} while (0)

void folding_copy(const struct folding *folding, struct folding *copy)
{
	*copy = *folding;
	copy->hide = copy_text(folding->hide);
	own_items(&copy->hidden);
}

void folding_free(struct folding *folding)
{
	free(take(folding->hide));
	vec_free(&folding->hidden);
}

bool folding_equal(const struct folding *a, const struct folding *b)
{
	size_t size = a->hidden.count * sizeof(*a->hidden.items);

	return same_text(a->hide, b->hide) && a->hidden.count == b->hidden.count &&
	       (size == 0 || memcmp(a->hidden.items, b->hidden.items, size) == 0) &&
	       a->own_code == b->own_code && a->no_kernel == b->no_kernel &&
	       a->no_inline == b->no_inline && a->collapse_recursion == b->collapse_recursion &&
	       a->collapse_self_calls == b->collapse_self_calls && a->by_line == b->by_line;
}

void query_copy(const struct query *query, struct query *copy)
{
	*copy = *query;
	own_items(&copy->events);
	own_items(&copy->pids);
	own_items(&copy->tids);
	copy->comm = copy_text(query->comm);
	copy->capture = copy_text(query->capture);
	copy->dso = copy_text(query->dso);
	copy->focus = copy_text(query->focus);
	copy->filter = copy_text(query->filter);
	copy->by_field = copy_text(query->by_field);
	copy->weight_field = copy_text(query->weight_field);
	folding_copy(&query->folding, &copy->folding);
}

void query_free(struct query *query)
{
	vec_free(&query->events);
	vec_free(&query->pids);
	vec_free(&query->tids);
	free(query->comm);
	free(query->capture);
	free(query->dso);
	free(query->focus);
	free(query->filter);
	free(query->by_field);
	free(query->weight_field);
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
	return query->pids.count || query->tids.count || query->comm || query->capture ||
	       query->dso || query->focus || query->filter || query->through;
}
