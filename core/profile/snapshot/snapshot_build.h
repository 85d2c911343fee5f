/* The state of the pass that makes a snapshot, which the files of this folder share. */
#pragma once

#include "core/profile/query/call_tree.h"
#include "core/profile/snapshot/label_match.h"
#include "core/profile/snapshot/snapshot_backtraces.h"

struct snapshot_build {
	struct profile *profile;
	const struct query *query;
	struct snapshot *snapshot;
	struct selection selection;
	struct call_tree tree;
	uint32_t column_events[COLUMNS_MAX];
	bool in_baseline, counts_calls;
	uint32_t exponents[COLUMNS_MAX]; /* what this query divides weights by */
	wide_weight sums[COLUMNS_MAX];	 /* before that division */

	VEC(struct label_match) matches;
	struct map match_of, thread_rows, label_rows; /* positions plus one */
	struct backtrace_tally backtraces;
	struct map folded_waits;   /* by stack and kind of wait: the folded node plus one */
	struct map blocking_calls; /* the same, for durations */
	struct map identities;	   /* by id: the snapshot's copy */
	struct concurrency_build concurrency;
	struct map idle_seen;
	struct map always_idle; /* over the whole history, if the lanes need that */
};

static inline struct span whole_span(const struct history *history)
{
	if (!history->slices.count)
		return (struct span){0};
	return (struct span){.first = history->slices.items,
			     .end = &vec_last(&history->slices) + 1};
}
