/*
 * A gauge's history has only what is still held, in the slice of its charge. A release names that
 * slice, the stack and the labels.
 */
#include "core/profile/store/internal.h"

void gauge_charge(struct profile *profile, uint64_t time, const struct entry *entry)
{
	if (time < profile->gauges_from || entry_is_empty(entry))
		return;
	history_add(&profile->sampled.history, time, entry);
	history_add(&profile->newest.charges, time, entry);
}

void gauge_release(struct profile *profile, struct dataset *dataset, uint64_t time,
		   struct entry entry)
{
	bool is_baseline = dataset == &profile->baseline;
	struct slice *slice = history_slice_with(&dataset->history,
						 is_baseline ? baseline_time(profile, time) : time);

	if (!slice || (!is_baseline && time < profile->gauges_from))
		return;
	if (!is_baseline)
		history_add(&profile->newest.releases, time, &entry);
	history_subtract(&dataset->history, slice, &entry);
	if (entry.weight && slice->is_summarised)
		subtract_from_summary(profile, dataset, slice, &entry);
}

static void empty_entries(const struct profile *profile, const struct dataset *dataset,
			  struct slice *slice, bool of_gauges)
{
	vec_each(entry, &slice->entries)
		if (is_gauge_entry(profile, dataset, entry) == of_gauges)
			entry->samples = entry->weight = 0;
	slice->has_empty = true;
}

/*
 * A release cannot tell the charges of one slice apart, so a gauge keeps all of a slice or none,
 * later charges included.
 */
static void clear_slice(struct profile *profile, struct slice *slice)
{
	struct dataset *sampled = &profile->sampled;

	empty_entries(profile, sampled, slice, false);
	if (slice->start < profile->history_from) {
		empty_entries(profile, sampled, slice, true);
		profile->gauges_from = MAX(profile->gauges_from, slice->start + slice->length);
	}
	vec_each(entry, &slice->entries)
		if (entry->samples)
			sampled->event_samples
				.items[profile->tables.labels.items[entry->labels].event] +=
				entry->samples;
}

void clear_history(struct profile *profile)
{
	profile->gauges_from = MAX(profile->gauges_from, profile->history_from);
	vec_each(samples, &profile->sampled.event_samples)
		*samples = 0;
	vec_each(slice, &profile->sampled.history.slices)
		clear_slice(profile, slice);
	history_drop_empty(&profile->sampled.history);

	/* Otherwise all that was cleared would seem to have been freed since the baseline. */
	if (profile->baseline_is_foreign)
		return;
	vec_each(slice, &profile->baseline.history.slices)
		empty_entries(profile, &profile->baseline, slice, true);
	history_drop_empty(&profile->baseline.history);
}

bool profile_gauge_is_empty(const struct profile *profile, uint32_t event)
{
	if (!profile_event(profile, event)->is_gauge)
		return false;
	vec_each(slice, &profile->sampled.history.slices)
		vec_each(entry, &slice->entries)
			if (profile->tables.labels.items[entry->labels].event == event)
				return false;
	return true;
}
