/*
 * Chooses the instructions on which to probe a function's returns. A uretprobe is unsafe: it
 * replaces the return address, which sends a fiber back to another's caller and aborts any process,
 * profiled or not, that throws an exception through it.
 */
#pragma once

#include "core/base/error.h"
#include "core/base/vec.h"
#include "symbols/lookup.h"

struct return_plan {
	VEC(uint64_t) offsets; /* in the file */
	bool ends_early;       /* some are tail calls, whose callee's time is left out */
	bool may_miss;	       /* some jump that may leave the function has no probe */
};

/* Fails, with the reason, if no call could be timed. `entry` is the offset of the entry's probe. */
must_check struct error *return_plan_make(struct dso *dso, const struct found_symbol *function,
					  uint64_t entry, struct return_plan *plan);
void return_plan_free(struct return_plan *plan);
