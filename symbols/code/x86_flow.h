/*
 * Finds an x86-64 instruction's length and where it leads. A disassembler is optional in this
 * build, and too slow for a sample's path.
 */
#pragma once

#include "core/base/util.h"

#define X86_INSTRUCTION_MAX 15

enum x86_flow {
	X86_NEXT,
	X86_BRANCH, /* to `target`, or to the next */
	X86_JUMP,   /* `target` is 0 for an indirect one, as it is for a call */
	X86_CALL,
	X86_RETURN,
	X86_TRAP,
};

struct x86_instruction {
	uint8_t size; /* 0 if it is not known, or does not fit */
	enum x86_flow flow;
	uint64_t target;

	/* These are 0 for an instruction with a VEX or EVEX prefix. */
	uint16_t opcode; /* plus 0x100 after 0f */
	uint8_t rex;
	uint8_t modrm_at; /* the offset of its ModRM byte, or 0 */
	bool is_short;	  /* it has the prefix 66 */
	bool has_segment; /* fs or gs */
	int32_t constant; /* of one byte or four */
};

struct x86_instruction x86_decode(const uint8_t *bytes, size_t size, uint64_t address);
