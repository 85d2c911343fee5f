/* Divides a slice's weight among a row of bins, for trends and timelines. */
#pragma once

#include "core/profile/query/snapshot.h"
#include "core/profile/store/history.h"

/* The part of a slice that falls in each of a row of bins. */
struct time_bins {
	size_t first, last;
	float shares[ACTIVITY_BINS]; /* from `first`; a longer range gives each bin shares[0] */
};

/* `bins` equal bins cover [from, to). A slice outside them goes in the last. */
struct time_bins time_bins_for(const struct slice *slice, uint64_t from, uint64_t to, size_t bins);

static inline void time_bins_add(float *bins, const struct time_bins *covered, float weight)
{
	bool even = covered->last - covered->first >= ACTIVITY_BINS;

	for (size_t bin = covered->first; bin <= covered->last; bin++)
		bins[bin] += weight * covered->shares[even ? 0 : bin - covered->first];
}

/* Turns what each bin added into the level at its end. */
static inline void time_bins_accumulate(float *bins, size_t count, double level)
{
	for (size_t bin = 0; bin < count; bin++) {
		level += bins[bin];
		bins[bin] = (float)level;
	}
}
