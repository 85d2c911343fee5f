/*
 * Finds the length of x86 instructions with a VEX or EVEX prefix. Capstone 4 cannot decode many of
 * them, and glibc's string functions are full of them. None of them is a jump.
 */
#pragma once

#include "core/base/reader.h"

struct vector_instruction {
	size_t size; /* 0 if the code starts with anything else */
	uint8_t opcode;
};

struct vector_instruction vector_instruction_at(const uint8_t *code, size_t size);

/* Skips any instruction's ModRM byte with its address, and returns the byte's middle bits. */
unsigned x86_skip_operands(struct reader *reader);
