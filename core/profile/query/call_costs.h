/*
 * For --around: what one call costs. A call with no return has no time, and what other events
 * counted after its entry may lie outside it, so each mean is over the timed calls alone.
 */
#pragma once

#include "core/profile/query/snapshot.h"
#include "core/profile/store/tables.h"

/* The sums for some calls, with the samples in their callees. */
struct call_cost {
	uint64_t calls, timed;
	double weight[COLUMNS_MAX];
	uint64_t measured[COLUMNS_MAX]; /* the calls that `weight` covers */
	double unplaced[COLUMNS_MAX];	/* weight that may be theirs, but has no stack to show it */
};

/* What an event is to --around. */
enum call_role {
	CALL_OTHER,
	CALL_COUNT,
	CALL_TIME,
};

enum call_role call_role_of(const struct event_info *event);

/* It looks at the stack as sampled, since the query may hide the mark. */
bool is_in_untimed_call(const struct tables *tables, uint32_t stack);

/* Samples of one event in one slice, at one node. */
struct call_samples {
	enum call_role role;
	uint32_t column; /* any number beyond the last, if the event has none */
	uint32_t node;
	uint64_t time, samples;
	double weight;
	struct label_list labels;
};

void call_costs_count(struct snapshot *snapshot, const struct call_samples *samples);

struct caller_cost {
	const struct function *function;
	struct call_cost cost;
};

typedef VEC(struct caller_cost) caller_costs;

uint64_t call_count_of(const struct snapshot *snapshot, const struct function *function);

/*
 * The function itself, and then each of its callers, most calls first. Empty if it has no calls.
 * It reads the costs of every function, so the caller must limit how many it asks for.
 */
caller_costs call_costs_of(const struct snapshot *snapshot, const struct function *function);

/* The mean of a column for one call. Returns false if that is unknown. */
bool call_cost_mean(const struct snapshot *snapshot, const struct call_cost *cost, uint32_t column,
		    double *mean);
