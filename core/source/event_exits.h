/* Where a function's code leaves it. */
#pragma once

#include "core/base/vec.h"

struct function_exits {
	VEC(uint64_t) offsets; /* of its returns and tail calls, from its start */
	bool jumps_out; /* it may also leave by a jump, so its returns are not the whole story */
};

/* False, with no offsets, if the code cannot be decoded to its very end. */
bool function_find_exits(const uint8_t *code, size_t size, struct function_exits *exits);
