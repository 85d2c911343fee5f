/* What the registers tell, before each instruction of a function, of its argument and result. */
#pragma once

#include "core/source/probe/flow_graph.h"

/* A register plus a constant. With NO_REGISTER, the constant alone. */
struct register_sum {
	unsigned reg;
	int64_t offset;
};

/* A value at the function's return. */
struct flow_outcome {
	enum {
		NO_RETURN, /* no path from here is known to return */
		KNOWN,
		UNKNOWN,
	} state;
	struct register_sum sum;
};

struct node_outcomes {
	struct flow_outcome frame; /* the stack pointer, which is then as it was at the entry */
	struct flow_outcome result;
};

enum result_kind {
	RESULT_IN_REGISTER,
	RESULT_CLEARED,	  /* likewise, but a tail call is to memset, which returns its argument */
	RESULT_IN_MEMORY, /* so it is known only at a return */
};

/* Each returns a value for each node, and the caller frees them. */

never_null struct node_outcomes *flow_outcomes(const flow_graph *graph, enum result_kind kind);

/*
 * A bit for each register that has the first argument on every path. There is none from `end` on,
 * before the entry, or after a call that may be to another file: see probe_points_with_size.
 */
never_null uint64_t *flow_argument_holders(const flow_graph *graph, uint64_t end);

/* Updates such a set of registers. */
void holders_apply(const struct effect *effect, uint64_t *holders);
