/* Describes what a walk needed of the stacks that it switched to, so that reads can fetch that. */
#pragma once

#include "unwind/join/outer_stack.h"

/* Reads are planned in aligned blocks of this size. */
#define OTHER_BLOCK 256

/* For a trace that has ended with this status, after at least one switch. */
void other_stacks_describe(const struct outer_stack *stack, enum stack_status status, uint32_t tid,
			   struct walk_switches *switches);

/*
 * The same, after running the trace again with the thread's present memory for what is missing.
 * That finds a chain of stacks at once, and not one for each plan. The frames may be wrong.
 * False if it met no switch.
 */
bool other_stacks_explore(struct outer_stack *stack, struct trace *trace, uint32_t tid,
			  struct walk_switches *switches);
