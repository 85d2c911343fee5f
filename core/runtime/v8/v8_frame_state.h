/* Whether V8's code has its frame at an instruction, judged by what it goes on to do. x86-64 only. */
#pragma once

#include "core/runtime/target_memory.h"

enum v8_frame_state {
	V8_FRAME_BUILT,
	V8_FRAME_PUSHED,  /* the caller's rbp is on top of the stack, and still in rbp too */
	V8_FRAME_ABSENT,  /* not yet, no longer, or never: many builtins have none */
	V8_FRAME_UNKNOWN, /* each path ends at a jump through a register */
};

enum v8_frame_state v8_frame_state_at(struct target_memory *memory, uint64_t pc);
