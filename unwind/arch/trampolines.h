/*
 * The trampolines that CPython copies into anonymous memory with -X perf, one for each Python
 * function. Each makes a small frame and calls the interpreter, and has no unwind information.
 */
#pragma once

#include "core/base/util.h"

#define TRAMPOLINE_INSTRUCTIONS_MAX 7
#define TRAMPOLINE_SIZE_MAX 28

struct trampoline_instruction {
	uint8_t size; /* 0 past the last one */
	uint8_t bytes[4];
	bool in_frame; /* the frame, of FRAME_RECORD_SIZE bytes, exists when this is about to run */
	bool is_call;
};

struct trampoline {
	bool saves_fp;
	struct trampoline_instruction instructions[TRAMPOLINE_INSTRUCTIONS_MAX + 1];
};

size_t trampoline_size(const struct trampoline *trampoline);

/* Returns this architecture's form that has exactly these bytes, or NULL. */
const struct trampoline *trampoline_identify(const uint8_t *bytes, size_t size);
