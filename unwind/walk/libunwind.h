/* Steps frames with libunwind: those that fit no compact rule, or all of them, as the reference. */
#pragma once

#include "unwind/walk/trace.h"

never_null struct libunwind *libunwind_create(void);
void libunwind_destroy(struct libunwind *libunwind);

/* Call it at the start of each trace. */
void libunwind_begin(struct libunwind *libunwind);

/*
 * Whether libunwind can step this frame. It reads .eh_frame as written, but not .debug_frame or
 * Go's table, and needs the exact stack pointer and, in a leaf on aarch64, the link register.
 */
bool libunwind_covers(const struct cursor *cursor, const struct rule *rule,
		      const struct trace_frame *frame);

/* `frame` is the trace's last. */
enum stack_status libunwind_step(struct trace *trace, struct trace_frame *frame);
