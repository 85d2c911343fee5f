/* Steps frames by frame pointer, with checks, and recovers registers that a sample lacks. */
#pragma once

#include "unwind/walk/trace.h"

/* Steps a frame that has no unwind information, if the result is plausible. */
enum stack_status frame_pointer_step(struct trace *trace, struct trace_frame *frame);

/* Finds the frame pointer that a rule needs and the cursor lacks. Returns false if unsure. */
bool frame_pointer_recover(struct trace *trace, const struct rule *rule,
			   const struct trace_frame *frame);

/* Finds the stack pointer as it was on entry, for a frame that keeps it below the copy. */
bool saved_sp_recover(struct trace *trace, const struct trace_frame *frame, uint64_t *entry_sp);
