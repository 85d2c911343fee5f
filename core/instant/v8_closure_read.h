/*
 * Follows V8's frame pointers, and notes the function of each unoptimised frame's closure. The
 * collector moves young closures within milliseconds, and functions seldom. None of it is trusted.
 */
#pragma once

#include "core/instant/plan_run.h"

/* The words of a frame, from 32 bytes below its frame pointer. */
enum v8_frame_word {
	V8_WORD_BYTECODE,
	V8_WORD_ARGUMENT_COUNT,
	V8_WORD_CLOSURE,
	V8_WORD_CONTEXT,
	V8_WORD_CALLER,
	V8_FRAME_WORDS,
};

/* Outer frames last long, so later samples name them even without this. */
#define V8_READ_FRAMES_MAX 128

RUN_INLINE void v8_begin(struct plan_run *run)
{
	run->frame = run->frame_pointer;
	run->frames_followed = 0;
	run->phase = PHASE_CLOSURES;
}

RUN_INLINE void v8_follow(struct plan_run *run)
{
	uint64_t *words = run->object, shared;

	if (run->frames_followed++ == V8_READ_FRAMES_MAX ||
	    !run_read(run, run->frame - 8 * V8_WORD_CALLER, words, 8 * V8_FRAME_WORDS) ||
	    words[V8_WORD_CALLER] <= run->frame) {
		run_end_frames(run, FRAMES_WHOLE);
		return;
	}
	run->frame = words[V8_WORD_CALLER];

	/* Pointers into the heap are odd. */
	if ((words[V8_WORD_BYTECODE] & words[V8_WORD_CLOSURE] & words[V8_WORD_CONTEXT] & 1) &&
	    run_read(run, words[V8_WORD_CLOSURE] - 1 + run->plan.v8.function_shared, &shared, 8))
		run_add_frame(run, (struct reading_frame){shared, (uint32_t)words[V8_WORD_BYTECODE],
							  FRAME_CLOSURE});
}
