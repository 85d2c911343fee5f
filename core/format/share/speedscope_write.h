/* speedscope's JSON: one profile for each thread, with its stacks in order of their slices. */
#pragma once

#include "core/profile/query/visit.h"

/*
 * Collects the query's own event. The result is independent of the profile. A notice says how exact
 * the order is.
 */
never_null void *speedscope_collect(struct profile *profile, const struct query *query);
void speedscope_export_destroy(void *collected);

/* The caller checks the stream. */
void write_speedscope(const void *collected, FILE *out);
