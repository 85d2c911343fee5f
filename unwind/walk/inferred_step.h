/* Steps a frame that has no rule by what its instructions show, if the call before it agrees. */
#pragma once

#include "unwind/rules/inferred_rules.h"
#include "unwind/walk/trace.h"

/* Returns NOT_STEPPED if the code shows nothing sure, so that a frame pointer may still help. */
enum stack_status inferred_step(struct trace *trace, struct trace_frame *frame);
