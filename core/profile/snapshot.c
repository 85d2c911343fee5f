#include "core/profile/snapshot.h"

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
