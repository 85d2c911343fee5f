/* Which frames a query hides. */
#pragma once

#include "core/base/vec.h"

/*
 * A function's id is a hash of its name and its library's name, or its script's path, so it is the
 * same in every snapshot, run and build. Never 0.
 */
typedef uint64_t function_id;

/* How frames are folded into their callers. A stack never loses its last frame. */
struct folding {
	char *hide;		 /* a pattern */
	VEC(function_id) hidden; /* more functions to hide */
	bool own_code;
	bool no_kernel;
	bool no_inline;
	bool collapse_recursion;
	bool collapse_self_calls; /* only direct recursion, which hides no other function */
	bool by_line;		  /* calls from different lines of a function are different nodes */
};

void folding_copy(const struct folding *folding, struct folding *copy);
void folding_free(struct folding *folding);
bool folding_equal(const struct folding *a, const struct folding *b);
