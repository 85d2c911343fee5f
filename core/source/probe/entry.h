/* Chooses the instruction on which to probe a function's entry. */
#pragma once

#include "core/base/error.h"
#include "symbols/lookup.h"

struct entry_plan {
	uint64_t offset; /* in the file */
	bool is_in_loop; /* the function jumps back to it, which looks like another call */
};

must_check struct error *entry_plan_make(struct dso *dso, const struct found_symbol *function,
					 struct entry_plan *plan);
