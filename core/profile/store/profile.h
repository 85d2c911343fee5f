/*
 * All samples of a run: interned stacks and labels, counted by slice of time. One thread owns the
 * profile. It absorbs batches, names frames on first use, and runs queries.
 */
#pragma once

#include "core/profile/store/builder.h"
#include "core/profile/store/script_coverage.h"
#include "symbols/symbolizer.h"

struct identity_table;
struct profile;

/* How many samples have each status of their stack, and what they weigh. */
struct stack_quality {
	uint64_t samples[STACK_STATUS_COUNT];
	double weights[STACK_STATUS_COUNT];
};

struct profile_options {
	size_t max_memory;	       /* bytes; above it old samples lose detail. 0 is no limit */
	struct symbolizer *symbolizer; /* borrowed; NULL if every frame comes with names */
	bool no_history;	       /* keep only totals, gauges and the latest batch */
	bool is_file;		 /* queries cover all of it, so their size counts towards the cap */
	bool baseline_has_times; /* or else it is one slice, which is smaller and faster */
};

never_null struct profile *profile_create(const struct profile_options *options,
					  struct notices *notices);
void profile_destroy(struct profile *profile);

/* Takes ownership. Batches must come from one builder, in order. */
void profile_absorb(struct profile *profile, struct batch *batch);

/* The same for a second builder, whose samples become the baseline. */
void profile_absorb_baseline(struct profile *profile, struct batch *batch);

/*
 * Replaces the baseline with a copy of the samples in the window. Of gauges it takes all that is
 * held from before `gauges_to`, where 0 sets no limit.
 */
void profile_take_baseline(struct profile *profile, const struct time_window *window,
			   uint64_t gauges_to);

/* Drops every sample but the baseline's. The history starts again from now. */
void profile_clear(struct profile *profile);

/*
 * A name is provisional while it depends on a download, on DWARF that is not read yet, or on a JIT
 * map that may still grow. None of the next four functions waits for those.
 */

/* Requests names for all frames. Returns whether they are done; if not, call it again later. */
bool profile_names_are_final(struct profile *profile);

/* The same, for only the frames whose names were requested earlier. */
bool profile_requested_names_are_final(struct profile *profile);

bool profile_name_is_provisional(struct profile *profile, struct dso *dso, uint64_t offset);

/* The best names so far, valid until the next batch. `sites` must hold INLINE_DEPTH_MAX. */
void profile_name_code(struct profile *profile, struct dso *dso, uint64_t offset,
		       struct site_info *sites, struct location_info *location);

const struct run_facts *profile_facts(const struct profile *profile);

uint64_t profile_history_from(const struct profile *profile);
size_t profile_event_count(const struct profile *profile);
const struct event_info *profile_event(const struct profile *profile, uint32_t event);
uint64_t profile_event_samples(const struct profile *profile, uint32_t event);
struct symbolizer *profile_symbolizer(const struct profile *profile);
struct notices *profile_notices(const struct profile *profile);
const struct identity_table *profile_identities(const struct profile *profile);
size_t profile_bytes(const struct profile *profile);

/* Whether it is a gauge that holds nothing. This may search all samples. */
bool profile_gauge_is_empty(const struct profile *profile, uint32_t event);

/* Of one event in the whole run, cleared and released samples included. */
const struct stack_quality *profile_stack_quality(const struct profile *profile, uint32_t event);

/* The samples of all counted events with this status, in the whole run. At most INT64_MAX. */
uint64_t profile_status_count(const struct profile *profile, enum stack_status status);

/* The same samples, by whether they have their script frames. */
const struct script_coverage *profile_script_coverage(const struct profile *profile);

/* The time that a window covers once it is rounded to slices, as a snapshot reports it. */
void profile_window(const struct profile *profile, const struct time_window *window, uint64_t *from,
		    uint64_t *to);
