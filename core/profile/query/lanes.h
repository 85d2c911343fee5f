/* Each thread's weight over time, for the Timeline. */
#pragma once

#include "core/profile/query/snapshot.h"
#include "core/profile/store/history.h"

struct lane {
	float *weights; /* one for each of query.timeline_bins, over the whole history */
};

/* It lives in the snapshot's arena. */
never_null struct lane *lane_create(struct snapshot *snapshot);

/* Equal samples of one thread, in one slice, that pass the query's filters on stacks. */
struct lane_samples {
	const struct slice *slice;
	const struct labels *labels;
	uint32_t column;
	uint64_t samples;
	double weight;
};

void lane_add(struct snapshot *snapshot, struct lane *lane, const struct lane_samples *samples);
