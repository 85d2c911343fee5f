/* Shares a slice's weight out over a row of bins, for trends and timelines. */
#pragma once

#include "core/profile/query/snapshot.h"
#include "core/profile/store/history.h"

/* The part of a slice that falls in each of a row of bins. */
struct spread {
	size_t first, last;
	float shares[ACTIVITY_BINS]; /* from `first`; where there are more, each has shares[0] */
};

/* `bins` equal bins cover [from, to). A slice outside them goes in the last. */
struct spread spread_over(const struct slice *slice, uint64_t from, uint64_t to, size_t bins);

static inline void add_spread(float *bins, const struct spread *spread, uint64_t weight)
{
	bool even = spread->last - spread->first >= ACTIVITY_BINS;

	for (size_t bin = spread->first; bin <= spread->last; bin++)
		bins[bin] += (float)weight * spread->shares[even ? 0 : bin - spread->first];
}
