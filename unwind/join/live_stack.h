/* Reads a running thread's stack, without stopping it, to see the frames that a sample lacks. */
#pragma once

#include "unwind/walk/trace.h"

#define GUARDS_MAX 16

/* Where a sample's trace ran out, and what shows that the thread is still there. */
struct lookout {
	uint32_t tid;
	struct cursor cursor;
	uint32_t guard_count;
	struct {
		uint64_t slot, address;
	} guards[GUARDS_MAX]; /* the sample's outermost return addresses, from the outside in */
};

enum look {
	LOOK_WHOLE,
	LOOK_MOVED_ON, /* the stack is no longer the sample's, or leads to no root */
	LOOK_GONE,
	LOOK_DENIED,
};

#define LOOK_WINDOW_SIZE (32 * KIB)

void lookout_aim(struct lookout *lookout, uint32_t tid, const struct trace *cut);

/* Runs `trace` over the live stack, from the cut sample's last frame, reading into `window`. */
enum look lookout_look(const struct lookout *lookout, uint8_t window[LOOK_WINDOW_SIZE],
		       struct trace *trace);

/* False if the code shows that it did not. */
bool could_have_called(const struct trace_frame *caller, const struct trace_frame *callee);
