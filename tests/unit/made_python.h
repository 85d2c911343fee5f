/*
 * A made-up CPython in this process's memory, with what an instant read follows. It lies at a fixed
 * address, so that a copy of its bytes is a seed for the fuzzer. Only one can exist at a time.
 */
#pragma once

#include "core/runtime/python/python_layout.h"

/* Every sanitizer leaves this to the program. _PyRuntime comes first. */
#define MADE_START UINT64_C(0x60000000)
#define MADE_SIZE (4 * MIB)

/* A native stack has frames of one size. Calls of the interpreter are at the odd depths. */
#define MADE_NATIVE_FRAMES 8
#define MADE_NATIVE_FRAME_SIZE UINT64_C(128)
#define MADE_STACK_TOP (MADE_START + 512 + MADE_NATIVE_FRAMES * MADE_NATIVE_FRAME_SIZE)

/* The first thread's id, in the made-up process's own pid namespace. */
#define MADE_TID 7

struct made_python {
	struct python_layout layout;
	struct read_plan plan;
	uint64_t end; /* of the memory in use */
	uint64_t interpreter;

	/* Of the newest thread. */
	uint64_t state, frame, cframe;
	unsigned calls;
};

/* Maps zeroed memory at MADE_START, in place of what an earlier call mapped. */
void *made_memory(size_t size);
struct read_plan made_plan(const struct python_layout *layout);

/* 3.8 to 3.12, or 3.14, which is free-threaded. It has one thread, with no frames. */
struct made_python made_python(unsigned minor);
void made_thread(struct made_python *python, uint32_t own_tid);

/* Each 2 bytes of its bytecode are on a line of their own. Names have at most 23 characters. */
uint64_t made_code(struct made_python *python, const char *name, const char *file, uint32_t line);

/* Changes the characters of a code object's name, and no address. */
void made_rename(const struct made_python *python, uint64_t code, const char *name);

/* Each adds a frame to the newest thread and returns it. made_call does so in a new native call. */
uint64_t made_call(struct made_python *python, uint64_t code, uint32_t instruction);
uint64_t made_frame(struct made_python *python, uint64_t code, uint32_t instruction);

void made_set(uint64_t address, uint64_t value, size_t size);

static inline uint64_t made_native_frame_end(uint32_t depth)
{
	return MADE_STACK_TOP - depth * MADE_NATIVE_FRAME_SIZE;
}
