/* Decides whether a folded line begins with a thread's name, as ours do, or with a function. */
#pragma once

#include "core/format/io/text_lines.h"

#define COMM_LENGTH_MAX 15

/* What a file's first frames were taken for. A zeroed struct is ready for use. */
struct folded_roots {
	char *first_thread, *first_function;
	bool has_sure_thread; /* a name stood before the start of a stack */
	uint64_t searched_stacks;
	bool has_main, main_is_thread;
};

void folded_roots_free(struct folded_roots *roots);

/* Whether programs or threads begin in a function of this name. */
bool is_start_function(const char *name);

/* Whether the kernel is entered through a function of this name. */
bool is_kernel_entry(const char *symbol);

/*
 * Call it for each line before the line is split. At the first whose root is "main", it reads ahead
 * to learn whether that is a thread, and then puts the lines back.
 */
must_check struct error *folded_roots_look_ahead(struct folded_roots *roots, struct lines *lines);

/* `rest` is the line's other frames, or NULL. True unless `first` is evidently a function. */
bool folded_root_is_thread(struct folded_roots *roots, const char *first, const char *rest);

/* Says what was assumed, unless the file itself showed it. */
void folded_roots_report(const struct folded_roots *roots, const char *file,
			 struct notices *notices);
