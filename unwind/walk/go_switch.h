/*
 * Steps the functions that move a thread between its goroutine's stack and its system stack. Each
 * step is checked against what the runtime had saved at the sample, and against the call.
 */
#pragma once

#include "unwind/walk/trace.h"

/* For a RULE_SWITCH of Go's. `frame` is the trace's last. */
enum stack_status go_switch_step(struct trace *trace, const struct rule *rule,
				 struct trace_frame *frame);

/* STEPPED if a chain of frame pointers can be trusted past the last frame, which has this rule. */
enum stack_status go_switch_in_chain(struct trace *trace, const struct rule *rule);
