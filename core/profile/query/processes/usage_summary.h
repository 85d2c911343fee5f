/* The usage readings in a window of time: for a snapshot, and for a saved file. */
#pragma once

#include "core/profile/query/snapshot.h"

/*
 * Fills in snapshot->usage, and snapshot->processes if the query wants them. Their identities are
 * still the profile's, for the caller to replace.
 */
void usage_summarise(struct profile *profile, struct snapshot *snapshot);

static inline int64_t size_growth(const struct size_trend *trend)
{
	return (int64_t)trend->last - (int64_t)trend->first;
}

typedef void usage_visitor(void *context, const struct usage_reading *reading);

/*
 * Visits the readings that hold in [from, to], where a `to` of 0 sets no limit, less those of
 * processes that the query's filters exclude. `cursor` starts as 0, and lets the next call visit
 * only newer ones.
 */
void profile_each_usage(struct profile *profile, const struct query *query, uint64_t from,
			uint64_t to, uint32_t *cursor, usage_visitor *visit, void *context);
