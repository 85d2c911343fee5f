/*
 * Everything that was sampled: interned stacks and labels, counted by slice of time. One thread
 * owns it. It absorbs batches, names frames when they are first asked for, and answers queries.
 */
#pragma once

#include "core/profile/store/builder.h"
#include "symbols/symbolizer.h"

struct profile;

struct profile_options {
	size_t max_memory;	       /* bytes; past it history coarsens. 0 is no limit */
	struct symbolizer *symbolizer; /* borrowed; NULL if every frame comes with names */
};

never_null struct profile *profile_create(const struct profile_options *options,
					  struct notices *notices);
void profile_destroy(struct profile *profile);

/* Takes ownership. Batches come from one intake, in order. */
void profile_absorb(struct profile *profile, struct batch *batch);

/* The same for a second intake, whose samples become the baseline. */
void profile_absorb_baseline(struct profile *profile, struct batch *batch);

/* Makes the baseline a copy of what is in the query's window. */
void profile_take_baseline(struct profile *profile, const struct time_window *window);

/* Forgets every sample but the baseline's. The history starts again from now. */
void profile_clear(struct profile *profile);

/* Waits until every frame has its final name. Before this, names are the best so far. */
void profile_settle_names(struct profile *profile);

const struct run_facts *profile_facts(const struct profile *profile);
uint64_t profile_history_from(const struct profile *profile);
size_t profile_event_count(const struct profile *profile);
const struct event_info *profile_event(const struct profile *profile, uint32_t event);
uint64_t profile_event_samples(const struct profile *profile, uint32_t event);
struct symbolizer *profile_symbolizer(const struct profile *profile);
struct notices *profile_notices(const struct profile *profile);
size_t profile_bytes(const struct profile *profile);

/* How many samples of any event ended this way, in the whole run, cleared ones included. */
uint64_t profile_status_count(const struct profile *profile, enum stack_status status);

/* Whether the memory cap has cost the history some detail since it was last cleared. */
bool profile_is_thinned(const struct profile *profile);

/* The time that the query covers, as its snapshot would give it. */
void profile_window(const struct profile *profile, const struct time_window *window, uint64_t *from,
		    uint64_t *to);
