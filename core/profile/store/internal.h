/* The members of a profile, for the code under core/profile only. */
#pragma once

#include "core/profile/store/history.h"
#include "core/profile/store/profile.h"
#include "core/profile/store/tables.h"
#include "core/profile/store/usage_log.h"

/* Cached trees: the screen alternates with and without lines, and may undo a change of folding. */
#define FOLDED_TREES 3

/* The samples from one builder. */
struct dataset {
	VEC(struct event_info) events;
	VEC(uint64_t) event_samples;
	struct history history;

	/* From the builder's ids to positions in the tables. */
	VEC(uint32_t) stacks, frames, labels;

	/* Those sent since the builder's renewal, and before it: a held sample may have one. */
	VEC(identity_id) identities, older_identities;
};

struct profile {
	struct profile_options options;
	struct notices *notices;
	struct run_facts facts, baseline_facts;
	uint64_t history_from;
	uint64_t gauges_from; /* earlier charges were cleared, so their releases are ignored */
	VEC(struct stack_quality) qualities; /* by sampled event */
	struct script_coverage scripts;
	struct usage_log usage;
	struct tables tables;
	struct string_pool event_names;

	struct dataset sampled, baseline;
	bool has_baseline;
	bool baseline_is_foreign; /* from another run, so its pids are not these */

	/* A copy of the latest batch, for sinks. */
	struct {
		struct history sums, charges, releases; /* the last two are of gauges */
	} newest;

	VEC(bool) provisional;	 /* by frame: its names may improve */
	uint64_t names_progress; /* symbolizer_progress at the last renaming */

	struct folded_tree *folded_trees[FOLDED_TREES]; /* most recently used first */
	size_t coarsen_at, shrink_at; /* the size in bytes at which to reclaim memory again */
};

static inline bool is_gauge_entry(const struct profile *profile, const struct dataset *dataset,
				  const struct entry *entry)
{
	uint32_t event = profile->tables.labels.items[entry->labels].event;

	return event < dataset->events.count && dataset->events.items[event].is_gauge;
}

static inline uint64_t baseline_time(const struct profile *profile, uint64_t time)
{
	return profile->options.baseline_has_times ? time : 0;
}

/* gauges.c */

/* `entry` is in the tables' numbers. Call history_drop_empty after a batch's last release. */
void gauge_charge(struct profile *profile, uint64_t time, const struct entry *entry);
void gauge_release(struct profile *profile, struct dataset *dataset, uint64_t time,
		   struct entry entry);

/* Empties the history up to `history_from`, and the gauges of a baseline that was taken from it. */
void clear_history(struct profile *profile);

/* naming.c */

/* Returns whether the names changed. */
bool name_frame(struct profile *profile, uint32_t id);
void refresh_names(struct profile *profile);

/* Names the frames of these DSOs, and drops a hold on each. */
void name_retired_dsos(struct profile *profile, const dso_list *retired);

static inline const struct frame *named_frame(struct profile *profile, uint32_t frame)
{
	if (unlikely(!profile->tables.frames.items[frame].sites))
		name_frame(profile, frame);
	return &profile->tables.frames.items[frame];
}

/* reclaim.c */

/* Frees every stack, frame, label and DSO that no sample refers to. */
void collect_garbage(struct profile *profile);
void enforce_memory_cap(struct profile *profile);

/* With no_history, which keeps only gauges: merges their old slices, and loses no other detail. */
void coarsen_gauges(struct profile *profile);

/* As history_subtract, from the entries that the memory cap may have merged this one into. */
void subtract_from_summary(struct profile *profile, struct dataset *dataset, struct slice *slice,
			   struct entry *entry);

/* fold.c */

void drop_folded_trees(struct profile *profile);
size_t folded_trees_bytes(const struct profile *profile);

/* Invalidates the cached folding of stacks through renamed frames. `renamed` is by frame. */
void unfold_frames(struct profile *profile, const bool *renamed);

/* The slices of a history that lie in a window, and the time that they cover. */
struct span {
	uint64_t from, to;
	const struct slice *first, *end;
};

struct span window_span(const struct profile *profile, const struct time_window *window,
			const struct history *history);
