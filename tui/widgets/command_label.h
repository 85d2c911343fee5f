/* Shortens a command line to what tells it from others of its program: "cc1 … parse.c". */
#pragma once

#include "core/base/alloc.h"
#include "core/base/map.h"

/* How many command lines of each program have each word. A zeroed struct is empty. */
struct word_counts {
	struct map counts;
	struct map seen; /* the lines that are counted */
};

void word_counts_free(struct word_counts *counts);

/* Counts a process's line once, however often it is added. */
void word_counts_add(struct word_counts *counts, uint64_t process, const char *line);

/*
 * The result is wider than `width` only if the end is the best part to cut. With empty counts, it
 * keeps the source file or else the output.
 */
never_null char *command_label(const struct word_counts *counts, const char *line, int width);
