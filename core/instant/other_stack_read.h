/*
 * Reads the stacks that a sample's own goes on in. After plan_end, call other_stacks_begin, then
 * other_stacks_step until it returns false, then other_stacks_end in place of stack_begin.
 */
#pragma once

#include "core/instant/go_stack_read.h"

#define OTHER_STEPS_MAX 320

/* The host has set the sample's registers in `run->other`. `end` is from stack_read_end. */
RUN_INLINE void other_stacks_begin(struct plan_run *run, const struct stack_plan *plan,
				   uint64_t copied, uint64_t end)
{
	struct other_stacks_run *other = &run->other;

	other->phase = plan->go.thread_goroutine ? OTHER_GO_REGISTER : OTHER_LISTED;
	other->copy_end = other->sp + copied;
	other->own_end = end;
	other->next = other->end = other->rest = other->rest_end = 0;
	other->position = other->is_rest_needed = 0;
}

/* The next of this thread's entries, or NULL. */
RUN_INLINE const struct other_stack *other_stacks_next(struct plan_run *run,
						       const struct stack_plan *plan)
{
	struct other_stacks_run *other = &run->other;

	for (int i = 0; i < OTHER_STACKS && other->position < plan->other_count; i++) {
		const struct other_stack *entry =
			&plan->others[at_most(other->position++, OTHER_STACKS - 1)];

		if (entry->tid == run->reading.tid)
			return entry;
	}
	return 0;
}

RUN_INLINE void other_stacks_follow(struct plan_run *run, const struct stack_plan *plan,
				    const struct other_stack *entry)
{
	struct other_stacks_run *other = &run->other;
	uint64_t start = other->base_register;

	if (entry->kind == OTHER_AT_ADDRESS) {
		span_want(run, entry->address, entry->address + entry->size);
		return;
	}

	/* A pointer that is not on the sample's own stack is left from an earlier switch. */
	if (entry->address < other->sp ||
	    (entry->address >= other->copy_end && entry->address >= other->own_end))
		return;
	if (entry->kind == OTHER_BY_SLOT)
		start = run_word_at(run, entry->address);
	if (!start || start >= NO_STACK_TOP)
		return;

	uint64_t end = stack_read_end(plan, start);

	if (end - start == plan->reach && entry->size < plan->reach)
		end = start + entry->size;
	span_want(run, start, end);
}

RUN_INLINE bool other_stacks_step(struct plan_run *run, const struct stack_plan *plan)
{
	struct other_stacks_run *other = &run->other;

	if (other->next < other->end) {
		span_read(run);
	} else if (other->phase < OTHER_GO_OUTER) {
		go_step(run, &plan->go);
	} else if (other->phase == OTHER_GO_OUTER) {
		/* In a callback the walk comes back to this stack, perhaps beyond the copy. */
		span_want(run, other->copy_end, other->outer_end);
		other->phase = OTHER_LISTED;
	} else {
		const struct other_stack *entry = other_stacks_next(run, plan);

		if (!entry)
			return false;
		other_stacks_follow(run, plan, entry);
	}
	return true;
}

/* A reading has one run of pages: the rest of the sample's own stack, or else of another. */
RUN_INLINE void other_stacks_end(struct plan_run *run, uint64_t copy_end, uint64_t end)
{
	const struct other_stacks_run *other = &run->other;

	if (other->rest_end && (other->is_rest_needed || copy_end >= end)) {
		copy_end = other->rest;
		end = other->rest_end;
	}
	stack_begin(run, copy_end, end);
}
