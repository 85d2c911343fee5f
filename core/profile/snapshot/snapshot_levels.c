#include "core/profile/snapshot/snapshot_levels.h"

struct time_window counted_window(const struct profile *profile, const struct query *query)
{
	bool is_gauge = query->event < profile_event_count(profile) &&
			profile_event(profile, query->event)->is_gauge;

	if (is_gauge && query->compare && profile->has_baseline && !profile->baseline_is_foreign)
		return (struct time_window){.to = query->window.to};
	return query->window;
}

void accumulate_trends(struct snapshot *snapshot)
{
	if (!snapshot_is_gauge(snapshot))
		return;
	time_bins_accumulate(snapshot->activity, ACTIVITY_BINS, 0);
	vec_each(function, &snapshot->functions)
		time_bins_accumulate(function->trend, TREND_BINS, 0);
}
