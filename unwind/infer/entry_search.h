/* Finds where a function may start, in code that has no tables and perhaps no symbols. */
#pragma once

#include "unwind/infer/path_search.h"

/*
 * Returns the highest address below `limit` that follows the end of other code and soon builds a
 * frame, or 0 if there is none within reach of `pc`.
 */
uint64_t entry_before(struct code_source *source, uint64_t limit, uint64_t pc);
