/*
 * Follows a plan: call plan_begin, then plan_step until it returns false, then plan_end. For a
 * stack plan, go on as other_stack_read.h says, then call stack_read_page until it returns false.
 *
 * A RUN_STEP function is one that the verifier checks only once. In BPF it cannot take a pointer,
 * so the host defines how it finds the run: RUN_STEP, RUN_PARAMETER, RUN_ARGUMENT and RUN_DECLARE.
 */
#pragma once

#include "core/instant/other_stack_read.h"
#include "core/instant/python_frame_read.h"
#include "core/instant/v8_closure_read.h"

/* With its mitigations, a call in the kernel costs as much as following a frame. */
#define STEP_FRAMES 16

RUN_INLINE void plan_begin(struct plan_run *run)
{
	run->serial++;
	run->phase = PHASE_DONE;
	run->is_in_run = run->is_listing = false;
	run->copy_budget = RUN_COPY_BUDGET;
	run->reading.frames_id = run->plan.frames_id;
	run->reading.frames_result = FRAMES_NONE;
	run->reading.frame_count = 0;
	run->reading.string_address = 0;
	if (run->plan.python.runtime)
		python_begin(run);
	else if (run->plan.v8.function_shared)
		v8_begin(run);
}

RUN_STEP int plan_follow_closures(RUN_PARAMETER)
{
	RUN_DECLARE(run);

	for (int i = 0; i < STEP_FRAMES && run->phase == PHASE_CLOSURES; i++)
		v8_follow(run);
	return run->phase != PHASE_DONE;
}

RUN_STEP int plan_step(RUN_PARAMETER)
{
	RUN_DECLARE(run);

	if (run->phase == PHASE_CLOSURES)
		return plan_follow_closures(RUN_ARGUMENT(run));
	if (run->phase == PHASE_SEARCH)
		python_search(run);
	for (int i = 0; i < STEP_FRAMES && run->phase == PHASE_FRAMES; i++)
		python_follow(run);
	return run->phase != PHASE_DONE;
}

/* Returns the size of the text with its NUL, or 0. A null pointer reads as no text. */
RUN_INLINE uint64_t plan_read_string(struct plan_run *run, char *text)
{
	uint64_t address = run->plan.string.address;

	if (!address || (run->plan.string.is_pointer && !run_read(run, address, &address, 8)))
		return 0;
	*text = '\0';
	return address ? host_read_string(run, address, text) : 1;
}

/* Completes `reading`, but for its end time, and returns its size. */
RUN_INLINE uint64_t plan_end(struct plan_run *run)
{
	if (run->phase != PHASE_DONE)
		run_end_frames(run, FRAMES_INCONSISTENT);

	uint64_t count = at_most(run->reading.frame_count, READING_FRAMES_MAX);
	uint64_t text_size = plan_read_string(run, (char *)&run->found[count]);
	uint64_t size = sizeof(run->reading) + count * sizeof(*run->found) +
			at_most((text_size + 7) / 8 * 8, READING_TEXT_MAX);

	run->reading.string_address = text_size ? run->plan.string.address : 0;
	run->reading.head = (struct instant_message){INSTANT_READING, (uint32_t)size};
	return size;
}
