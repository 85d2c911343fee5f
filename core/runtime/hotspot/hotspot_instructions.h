/* The few x86-64 instructions with which HotSpot's generated code builds and removes frames. */
#pragma once

#include "unwind/arch/code.h"

/* How much code these functions may look at, around an address. */
#define INSTRUCTIONS_BEFORE 96
#define INSTRUCTIONS_AFTER 8

/* What a function has on the stack. Unless its frame is built, rbp is its caller's or is at sp. */
enum frame_state {
	FRAME_BUILT,
	FRAME_NOT_BEGUN, /* only the return address */
	FRAME_BEGUN,	 /* and the caller's rbp */
	FRAME_RESERVED,	 /* all of the frame, but rbp is not yet saved in it */
	FRAME_ENDING,	 /* the return address and the caller's rbp */
	FRAME_ENDED,	 /* only the return address */

	/* A method's call goes through a stub at its own end, which has no frame of its own. */
	FRAME_OF_CALL_STUB,
};

static inline bool is_in_prologue(enum frame_state state)
{
	return state >= FRAME_NOT_BEGUN && state <= FRAME_RESERVED;
}

/* `done` is the distance from the method's entry. */
enum frame_state hotspot_prologue_state(const struct code *code, uint64_t done);
enum frame_state hotspot_epilogue_state(const struct code *code, uint64_t frame_size);

/* Whether it has the form of a safepoint poll, as other tests do too. */
bool hotspot_may_be_poll(const struct code *code);

/* As arch_follows_call, and it also finds the target of a far call. */
bool hotspot_follows_call(const struct code *code, uint64_t *target);
