/*
 * How long single waits and --around calls took. A wait counts in the window in which it ended,
 * with its whole length. Times are in nanoseconds, and all but totals are after round_duration.
 */
#pragma once

#include "core/model/wait.h"
#include "core/profile/query/snapshot.h"

struct duration_bin {
	uint64_t duration, count;
};

/* The waits of one stack and reason, and the node of that stack which a row has reached. */
struct duration_part {
	uint32_t stack, node;
};

/* The waits with one reason, or the calls, of one function from one caller. */
struct duration_row {
	uint64_t key; /* the same in every snapshot; never 0 */
	uint32_t column;
	bool is_call;
	enum wait_reason reason; /* REASON_COUNT if there is none */
	const struct function *function;
	const struct function *caller; /* or NULL */

	uint64_t total;	     /* the exact time in the window, with waits that have not ended */
	uint64_t count;	     /* of those that have ended */
	uint64_t unmeasured; /* of `count`: an estimate of those with no duration */
	uint64_t median, p99, max; /* each is 0 if unknown */

	/* Shortest first. Unmeasured waits are spread over the short ones, if there are any. */
	VEC(struct duration_bin) bins;
	VEC(struct duration_part) parts;
};

typedef VEC(struct duration_row) duration_rows;

enum duration_order {
	DURATIONS_BY_MAX,
	DURATIONS_BY_P99,
	DURATIONS_BY_MEDIAN,
	DURATIONS_BY_TOTAL,
	DURATIONS_BY_COUNT,
};

/* Counts equal samples. A wait's node is the call that blocked. The weight is in nanoseconds. */
void durations_count(struct snapshot *snapshot, uint32_t node, uint32_t column,
		     const struct labels *labels, uint64_t samples, uint64_t weight);

void durations_destroy(struct durations *durations);

/* The calls, and then the waits of the first event that has durations. */
duration_rows duration_rows_of(const struct snapshot *snapshot, enum duration_order order);

/* Divides a row by the next caller out, which is each result's `function`. */
duration_rows duration_callers_of(const struct snapshot *snapshot, const struct duration_row *row,
				  enum duration_order order);
bool duration_row_has_callers(const struct snapshot *snapshot, const struct duration_row *row);

/* The --around calls of a function from one caller, or with NULL from all. */
struct duration_row durations_of_calls(const struct snapshot *snapshot,
				       const struct function *function,
				       const struct function *caller);

/* Whether the memory cap has taken old waits or calls out of their rows. */
bool durations_lost_stacks(const struct snapshot *snapshot);

/* The sum of its durations. Unlike `total`, it counts a nested call's time again. */
double duration_row_sum(const struct duration_row *row);

void duration_row_free(struct duration_row *row);
void duration_rows_free(duration_rows *rows);

/* "call", the wait's reason, or NULL. */
const char *duration_row_kind(const struct duration_row *row);
