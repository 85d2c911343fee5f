/* Whether V8's x86-64 code has its frame at an instruction, judged by what it does next. */
#pragma once

#include "core/runtime/target_memory.h"

enum v8_frame_state {
	V8_FRAME_BUILT,
	V8_FRAME_ABSENT,  /* not yet, no longer, or never: many builtins have none */
	V8_FRAME_UNKNOWN, /* each path ends at a jump through a register */
};

struct v8_frame {
	enum v8_frame_state state;
	int32_t pushed; /* without a frame: the known bytes below the return address */
};

struct v8_frame v8_frame_at(struct target_memory *memory, uint64_t pc);
