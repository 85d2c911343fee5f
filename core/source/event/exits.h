/* Where a function's code leaves it. */
#pragma once

#include "core/base/vec.h"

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

struct function_code {
	const uint8_t *bytes;
	uint64_t address, size;
	bool is_32_bit;
};

/* False if the code cannot be decoded to its very end; the list is then not to be trusted. */
bool function_find_exits(const struct function_code *code, exit_list *exits);
