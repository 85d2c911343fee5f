/* What a builder sends to a profile: all that is new since its last batch, in its own numbers. */
#pragma once

#include "core/base/arena.h"
#include "core/base/vec.h"
#include "core/model/model.h"
#include "core/model/usage.h"

struct batch_stack {
	uint32_t parent;
	uint32_t location; /* 0 for code that is yet to be named */
	struct dso *dso;
	uint64_t offset;
};

/* Equal samples. */
struct entry {
	uint32_t stack, labels;
	uint64_t samples, weight;
};

/* Adds `more` to an equal entry, unless a sum would not fit pprof's signed values. */
static inline bool entry_merge(struct entry *entry, const struct entry *more)
{
	uint64_t samples = add_saturating(entry->samples, more->samples);
	uint64_t weight = add_saturating(entry->weight, more->weight);

	if (entry->stack != more->stack || entry->labels != more->labels || samples == INT64_MAX ||
	    weight == INT64_MAX)
		return false;
	entry->samples = samples;
	entry->weight = weight;
	return true;
}

static inline int entry_compare(const struct entry *a, const struct entry *b)
{
	return COMPARE(a->stack, b->stack) ?: COMPARE(a->labels, b->labels);
}

static inline bool entry_is_empty(const struct entry *entry)
{
	return !entry->samples && !entry->weight;
}

/* Subtracts from both as much as both have, and returns that. */
static inline struct entry entry_take(struct entry *held, struct entry *wanted)
{
	struct entry taken = {held->stack, held->labels, MIN(held->samples, wanted->samples),
			      MIN(held->weight, wanted->weight)};

	held->samples -= taken.samples;
	held->weight -= taken.weight;
	wanted->samples -= taken.samples;
	wanted->weight -= taken.weight;
	return taken;
}

struct timed_entry {
	uint64_t time; /* the start of its slice */
	struct entry entry;
};

typedef VEC(struct timed_entry) timed_entries;

/* Each list continues where the last batch's ended. Events count from 0, and the rest from 1. */
struct batch {
	bool renewed; /* all but the events count from 1 again */
	VEC(struct event_info) events;
	VEC(struct location_info) locations;
	VEC(struct batch_stack) stacks;
	VEC(struct labels) labels;
	VEC(struct identity) identities;
	VEC(identity_id) latest; /* each became the latest of its process, in this order */
	timed_entries entries;
	timed_entries releases;	     /* of gauges, to subtract from earlier batches' entries */
	VEC(struct entry) cancelled; /* by labels: added and released within this batch */
	VEC(struct dso *) dsos;	     /* a reference to each that `stacks` has */
	dso_list retired;	     /* each with a reference and a hold: see dso_files.h */
	VEC(struct usage_reading) usage;
	struct run_facts facts;
	struct arena arena;
};
