/*
 * Finds the length of x86 instructions with a VEX or EVEX prefix. Capstone 4 cannot decode many of
 * them, and glibc's string functions are full of them. None of them is a jump.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct vector_instruction {
	size_t size; /* 0 if the code starts with anything else */
	uint8_t opcode;
};

struct vector_instruction vector_instruction_at(const uint8_t *code, size_t size);
