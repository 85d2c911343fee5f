/* What a builder sends to a profile: all that is new since its last batch, in its own numbers. */
#pragma once

#include "core/base/arena.h"
#include "core/base/vec.h"
#include "core/model/model.h"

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

struct timed_entry {
	uint64_t time; /* the start of its slice */
	struct entry entry;
};

/* Each list continues where the last batch's ended. Events count from 0, and the rest from 1. */
struct batch {
	bool renewed; /* all but the events count from 1 again */
	VEC(struct event_info) events;
	VEC(struct location_info) locations;
	VEC(struct batch_stack) stacks;
	VEC(struct labels) labels;
	VEC(struct identity) identities;
	VEC(identity_id) latest; /* each became the latest of its process, in this order */
	VEC(struct timed_entry) entries;
	VEC(struct timed_entry) releases; /* of gauges, to subtract from earlier batches' entries */
	VEC(struct dso *) dsos;		  /* a reference to each that `stacks` has */
	dso_list retired;		  /* each with a reference and a hold: see dso_files.h */
	struct run_facts facts;
	struct arena arena;
};
