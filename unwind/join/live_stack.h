/* Reads a running thread's stack, without stopping it, to find the frames that a sample lacks. */
#pragma once

#include "unwind/walk/trace.h"

#define GUARDS_MAX 16
#define LIVE_WINDOW_SIZE (32 * KIB)

/*
 * Where the walk of a cut sample ended. The guards are its outermost return addresses: while they
 * are still on the live stack, the walk can be resumed there.
 */
struct resume_point {
	uint32_t tid;
	struct cursor cursor;
	uint32_t guard_count;
	struct {
		uint64_t slot, address;
	} guards[GUARDS_MAX]; /* outermost first */
};

enum live_walk {
	LIVE_WALK_WHOLE,
	LIVE_WALK_MISMATCH, /* the stack is no longer the sample's, or leads to no root */
	LIVE_WALK_EXITED,
	LIVE_WALK_DENIED,
};

void resume_point_set(struct resume_point *resume, uint32_t tid, const struct trace *cut);

/* Fills `trace` from the live stack, starting at the cut sample's last frame. */
enum live_walk live_stack_walk(const struct resume_point *resume, uint8_t window[LIVE_WINDOW_SIZE],
			       struct trace *trace);

/* Whether the thread is blocked now, with this stack pointer and at this instruction. */
bool thread_is_blocked_at(uint32_t tid, const struct user_regs *regs);

/* False if the call instruction in `caller` cannot lead to `callee`. */
bool could_have_called(const struct trace_frame *caller, const struct trace_frame *callee);
