/* The part of a snapshot's pass that finds the heaviest backtraces. */
#pragma once

#include "core/profile/query/snapshot.h"

/* Each kind of cut has a root of its own, so only whole and joined stacks share a leaf. */
struct leaf_kinds {
	uint8_t status : 5; /* of those that are not joined */
	uint8_t has_unjoined : 1, has_joined : 1;
	uint8_t joined_first : 1; /* which orders them if they weigh the same */
};

/* Few of the leaves may be listed, so each keeps only what its node does not tell. */
struct backtrace_tally {
	VEC(struct leaf_kinds) kinds; /* by node */
	VEC(uint64_t) samples;	      /* by node: those that are not joined */
	VEC(struct backtrace) joined;
	struct map joined_rows; /* by node: a position plus one */
};

/* `more` is in column 0, and its weight must also be in its leaf's own. */
void backtrace_tally_add(struct backtrace_tally *tally, const struct backtrace *more);

/* Fills in the snapshot's backtraces. */
void backtrace_tally_finish(const struct backtrace_tally *tally, struct snapshot *snapshot);
void backtrace_tally_free(struct backtrace_tally *tally);
