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
};

struct x86_instruction x86_decode(const uint8_t *bytes, size_t size, uint64_t address);
