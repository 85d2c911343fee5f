/*
 * Shapes the stacks of waits for people: each ends at the call that blocked, so that it is the same
 * with and without privilege, and its waker's part is cut off unless the query asks for it.
 */
#pragma once

#include "core/profile/query/selection.h"
#include "core/profile/store/fold.h"

enum wait_kind {
	NOT_A_WAIT,
	WAIT_IN_CALL,
	WAIT_IN_PLACE, /* a page fault or a preemption, which can happen in any function */
};

enum wait_kind wait_kind_of(const struct labels *labels);

/* The parts of a wait's stack. Each is a stack, or 0 if there is no such part. */
struct wait_parts {
	uint32_t waiter;
	uint32_t mark;	  /* ends with "[woken by ...]" or "[no waker: ...]" */
	uint32_t capture; /* ends with the waker's "[capture: ...]" */
};

struct wait_parts wait_parts_of(const struct tables *tables, uint32_t stack);

/* The name of the mark that a stack ends with. */
const char *mark_name(const struct tables *tables, uint32_t stack);

/* The same for a capture, masked if the query says so. The caller frees it. */
never_null char *capture_mark_name(const struct selection *selection, uint32_t stack);

/* As fold_stack, in the way that the query shows waits. */
uint32_t fold_wait(struct folded_tree *tree, struct selection *selection, uint32_t stack,
		   enum wait_kind kind);

/*
 * The call that blocked, whatever frames the query shows. `shown` is fold_wait's result, and is
 * kept for a preempted thread, which made no call.
 */
uint32_t fold_blocking_call(struct folded_tree *tree, uint32_t stack, enum wait_kind kind,
			    uint32_t shown);

/* Folds the waker's own frames, without the marks, under the node `caller`. */
uint32_t fold_waker(struct folded_tree *tree, const struct query *query, uint32_t caller,
		    uint32_t stack, struct wait_parts parts);
