/*
 * The line that stands for a function or a call in a report. The tree must be folded by line.
 * With query.source_lines a function's lines still share one branch, as they do in a tree without
 * lines.
 */
#pragma once

#include "core/profile/query/branch.h"

struct hot_line {
	const char *file; /* NULL if it is not known */
	uint32_t line;
};

static inline bool snapshot_has_lines(const struct snapshot *snapshot)
{
	return snapshot->query.source_lines && snapshot->files.count > 1;
}

/* A timed call is charged to where its probe is, which says nothing of where its time went. */
bool leaves_have_no_line(const struct snapshot *snapshot, uint32_t column);

/* The line with the most self weight; or if the function has none, with the most in total. */
struct hot_line function_hot_line(const struct snapshot *snapshot, const struct function *function);

/* The line of the branch's own function with the most of its weight. For a caller, the call. */
struct hot_line branch_hot_line(const struct snapshot *snapshot, const struct branch *branch);
