/* Finds the instructions that leave a function, by decoding its code in the file. */
#pragma once

#include "core/base/vec.h"
#include "symbols/dso/dso.h"

struct function_code {
	const uint8_t *bytes;
	uint64_t address, size;
	bool is_32_bit;
};

/*
 * With a `size` of 0, finds the function that contains the address in the unwind tables, which
 * stripped files have too. The result's size is 0 if the code cannot be read.
 */
struct function_code function_code_at(struct dso *dso, uint64_t address, uint64_t size);

enum exit_kind {
	EXIT_RETURN,
	EXIT_JUMP,     /* to `target` */
	EXIT_BRANCH,   /* to `target`, on a condition */
	EXIT_IMPORT,   /* through a pointer at a fixed place, as to another library */
	EXIT_COMPUTED, /* a tail call through a pointer, or a switch that does not leave at all */
};

struct function_exit {
	enum exit_kind kind;
	uint64_t address, target;
};

typedef VEC(struct function_exit) exit_list;

/*
 * `first_label` is the lowest address within the function that it jumps to, or else its end.
 * Returns false if the code cannot be decoded to its end; the results are then unreliable.
 */
bool function_find_exits(const struct function_code *code, exit_list *exits, uint64_t *first_label);
