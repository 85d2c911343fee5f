/* Steps and names the frames of V8's generated code and builtins, which keep a frame pointer. */
#pragma once

#include "core/runtime/v8/v8_process.h"

/* See `struct frame_stepper`. */
enum stack_status v8_step(struct v8_process *process, struct trace *trace,
			  struct trace_frame *frame);
