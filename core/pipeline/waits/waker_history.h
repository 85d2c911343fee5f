/* Whom waits were charged to, by span of time. It is how a queue of waiters leads to the holder. */
#pragma once

#include "core/profile/store/builder.h"

/* What ended a wait. It is reference counted, and never changes. */
struct waker {
	uint32_t references;
	struct profile_builder *builder;
	stack_handle frames; /* from its mark on */
	uint32_t tid;	     /* 0 for an interrupt */
	bool is_timer;
	bool lacks_stack; /* it is outside the target, and only its innermost frame is known */
	char name[COMM_SIZE + 48]; /* for LABEL_KEY_WAKER */
};

struct waker *waker_ref(struct waker *waker);
void waker_unref(struct waker *waker); /* NULL is allowed */

struct waker_span {
	uint64_t from, to;
	struct waker *waker;
};

/* In order of time, and never overlapping. Each span has a reference. */
typedef VEC(struct waker_span) waker_spans;

/* Appends the part of a span that lies after the last one. */
void waker_spans_add(waker_spans *spans, struct waker_span span);

/* Appends `wait` to `parts`: as `earlier` has it where that covers it, and elsewhere as it is. */
void waker_spans_divide(const waker_spans *earlier, struct waker_span wait, waker_spans *parts);

/* Drops the oldest spans beyond this many. */
void waker_spans_trim(waker_spans *spans, size_t kept);
void waker_spans_free(waker_spans *spans);
