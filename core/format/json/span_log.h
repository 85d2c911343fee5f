/* What both JSON formats come down to: a tree of calls, and spans of weight at its nodes. */
#pragma once

#include "core/base/arena.h"
#include "core/base/map.h"
#include "core/base/notices.h"
#include "core/profile/store/builder.h"

/* The node of the empty stack. */
#define ROOT_CALL 0

struct logged_frame {
	enum code_kind kind;
	const char *name;
	const char *file; /* or NULL */
	uint32_t line;
	const char *library;   /* the path of a binary, or NULL */
	enum stack_status cut; /* unless it is 0, an outermost frame stands only for this status */
};

struct logged_call {
	uint32_t parent, frame, depth;
	enum stack_status status;
	uint32_t stack; /* in that generation of the builder */
	uint64_t generation;
};

struct logged_thread {
	struct event_info event;
	struct labels labels;
	bool has_time; /* its weights are nanoseconds, from each span's start */
};

struct logged_span {
	uint32_t thread, call;
	uint64_t start, samples, weight;
};

/* A zeroed struct is empty. It borrows all text. */
struct span_log {
	VEC(struct logged_frame) frames;
	VEC(struct logged_call) calls; /* by number, less one */
	struct map call_numbers;
	VEC(struct logged_thread) threads;
	VEC(struct logged_span) spans;
	uint64_t total, duration;
	struct arena arena; /* for text that the reader makes */
};

void span_log_free(struct span_log *log);

/* Errors name the cause, and the caller adds the place. */

/* Moves `call` to its callee with this frame, which is a position in `frames`. */
must_check struct error *span_log_call(struct span_log *log, uint32_t frame, uint32_t *call);

/* The span is of the last of `threads`. One with no samples and no weight is ignored. */
must_check struct error *span_log_add(struct span_log *log, struct logged_span span);

/* Adds all spans. One of an uncounted event is divided among the slices that it covers. */
void span_log_build(struct span_log *log, const char *name, struct profile_builder *builder,
		    struct notices *notices);
