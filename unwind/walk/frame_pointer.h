/* Frame pointers, which nothing vouches for: following one, and finding one never sampled. */
#pragma once

#include "unwind/walk/trace.h"

/* Steps a frame that has no unwind information, if what it finds is believable. */
enum stack_status frame_pointer_step(struct trace *trace, struct trace_frame *frame);

/* Sets the cursor's unknown frame pointer, for a frame whose rule needs it. False if in doubt. */
bool frame_pointer_recover(struct trace *trace, const struct rule *rule,
			   const struct trace_frame *frame);

/* Finds the stack pointer as it was on entry, for a frame that keeps it below the copy. */
bool saved_sp_recover(struct trace *trace, const struct trace_frame *frame, uint64_t *entry_sp);
