/* Which frames a query hides. */
#pragma once

#include "core/base/vec.h"

/*
 * A function's id is a hash of its name and its library's name, or its script's path, so it is the
 * same in every snapshot, run and build. Never 0.
 */
typedef uint64_t function_id;

/* What --frames shows of a stack that has script frames. */
enum frames_mode {
	FRAMES_DEFAULT, /* the screen or the format chooses; a query takes it as FRAMES_ALL */
	FRAMES_ALL,
	FRAMES_MIXED, /* all but the runtime's machinery */
	FRAMES_SCRIPT,
	FRAMES_NATIVE,
};

/* The words for the modes from FRAMES_ALL on, and then NULL. */
extern const char *const frames_mode_names[];

static inline const char *frames_mode_name(enum frames_mode mode)
{
	return frames_mode_names[mode - FRAMES_ALL];
}

/* How frames are folded into their callers. For one that loses them all, see fold_last_frame. */
struct folding {
	char *hide;		 /* a pattern */
	char *kept_library;	 /* a pattern: FRAMES_MIXED folds nothing of such a library */
	VEC(function_id) hidden; /* more functions to hide */
	enum frames_mode frames;
	bool own_code;
	bool no_kernel;
	bool no_inline;
	bool unnamed; /* see fold_unnamed.h */
	bool collapse_recursion;
	bool collapse_self_calls; /* only direct recursion, which hides no other function */
	bool by_line;		  /* calls from different lines of a function are different nodes */
};

void folding_copy(const struct folding *folding, struct folding *copy);
void folding_free(struct folding *folding);
bool folding_equal(const struct folding *a, const struct folding *b);

/* Whether `hidden` has the function. */
bool folding_lists(const struct folding *folding, function_id id);

/* Whether a function's name is only a place, as in "libz.so.1+0x4910" and "[libz.so.1]". */
bool is_unnamed(const char *name, const char *library);
