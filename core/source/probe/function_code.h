/* A function's instructions, as they are in its file. */
#pragma once

#include "symbols/dso/dso.h"

struct function_code {
	const uint8_t *bytes;
	uint64_t address, size;
	bool is_32_bit;
};

/*
 * With a `size` of 0 it is the function around the address, by the unwind tables, which stripped
 * files have too. The result's size is 0 if the code cannot be had.
 */
struct function_code function_code_at(struct dso *dso, uint64_t address, uint64_t size);
