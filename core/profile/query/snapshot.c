#include "core/profile/query/snapshot.h"

void snapshot_destroy(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	query_free(&snapshot->query);
	vec_free(&snapshot->events);
	vec_free(&snapshot->event_samples);
	vec_free(&snapshot->functions);
	vec_free(&snapshot->nodes);
	vec_free(&snapshot->selves);
	vec_free(&snapshot->totals);
	vec_free(&snapshot->files);
	vec_free(&snapshot->threads);
	vec_free(&snapshot->captures);
	vec_free(&snapshot->libraries);
	vec_free(&snapshot->backtraces);
	arena_free(&snapshot->arena);
	free(snapshot);
}

const struct function *snapshot_find(const struct snapshot *snapshot, function_id id)
{
	vec_each(function, &snapshot->functions)
		if (function->id == id)
			return function;
	return NULL;
}

void snapshot_explain_baseline(const struct snapshot *snapshot, struct notices *notices)
{
	const struct column *now = &snapshot->columns[0];
	const struct column *then = &snapshot->columns[snapshot_baseline(snapshot)];

	if (then == now)
		return;

	/* Folded text does not say what it counts. */
	bool has_folded =
		same_text(now->event.name, "samples") || same_text(then->event.name, "samples");

	if (!then->samples)
		old_notice(notices,
			   "no sample of the baseline passes the filters, so all seems new");
	else if (same_event(now->event.name, then->event.name))
		return;
	else if (!has_folded)
		old_notice(notices, "the baseline has no event %s, so its %s is compared instead",
			   now->event.name, then->event.name);
	else if (snapshot->query.folding.own_code)
		old_notice(notices,
			   "folded text names no libraries, so own code is not the same on "
			   "both sides, and some changes are false");
}
