#include "core/profile/query/lanes.h"

#include "core/profile/query/time_bins.h"

struct lane *lane_create(struct snapshot *snapshot)
{
	struct lane *lane = arena_alloc(&snapshot->arena, sizeof(*lane));

	lane->weights = arena_alloc(&snapshot->arena,
				    snapshot->query.timeline_bins * sizeof(*lane->weights));
	return lane;
}

void lane_add(struct snapshot *snapshot, struct lane *lane, const struct lane_samples *samples)
{
	struct time_bins bins =
		time_bins_for(samples->slice, snapshot->history_from, snapshot->facts.duration,
			      snapshot->query.timeline_bins);

	if (samples->column == 0)
		time_bins_add(lane->weights, &bins, (float)samples->weight);
}
