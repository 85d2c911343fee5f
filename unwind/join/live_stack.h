/* Reads a running thread's stack, without stopping it, to see the frames that a sample lacks. */
#pragma once

#include "unwind/walk/trace.h"

#define GUARDS_MAX 16

/* Where a sample's trace ran out, and what shows that the thread is still there. */
struct resume_point {
	uint32_t tid;
	struct cursor cursor;
	uint32_t guard_count;
	struct {
		uint64_t slot, address;
	} guards[GUARDS_MAX]; /* the sample's outermost return addresses, from the outside in */
};

enum live_walk {
	LIVE_WALK_WHOLE,
	LIVE_WALK_MISMATCH, /* the stack is no longer the sample's, or leads to no root */
	LIVE_WALK_EXITED,
	LIVE_WALK_DENIED,
};

#define LIVE_WINDOW_SIZE (32 * KIB)

void resume_point_set(struct resume_point *resume, uint32_t tid, const struct trace *cut);

/* Runs `trace` over the live stack, from the cut sample's last frame, reading into `window`. */
enum live_walk live_stack_walk(const struct resume_point *resume, uint8_t window[LIVE_WINDOW_SIZE],
			       struct trace *trace);

/* False if the code shows that it did not. */
bool could_have_called(const struct trace_frame *caller, const struct trace_frame *callee);
