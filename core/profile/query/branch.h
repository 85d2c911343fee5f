/*
 * A function's callers or callees, as a tree that is computed from a snapshot one level at a time.
 * Each stack counts once: callers start from a function's innermost frame, callees from its
 * outermost. Callers end with the cut, if there is one, and then the group.
 */
#pragma once

#include "core/profile/query/snapshot.h"

enum direction {
	TO_CALLERS,
	TO_CALLEES,
};

/* One of the snapshot nodes that are merged into a branch. */
struct branch_part {
	uint32_t node;
	uint32_t origin; /* for callers: which node of the root function it was reached from */
};

struct branch {
	const struct function *function;
	const char *file; /* with by_line: where the call between it and its parent branch is */
	uint32_t line;
	bool inlined; /* that call was inlined */
	bool has_children;
	uint64_t total[COLUMNS_MAX];
	uint64_t self[COLUMNS_MAX]; /* of `total`, what was sampled in its innermost frame */

	struct {
		struct branch_part *items;
		size_t count;
	} parts;

	/* Private: use branch_children. */
	bool expanded;
	uint32_t child_count;
	struct branch *children;
	struct branch_tree *tree;
};

/* The snapshot must outlive the result. The callees of functions[0] are the whole tree. */
never_null struct branch *branch_create(const struct snapshot *snapshot,
					const struct function *function, enum direction direction);
void branch_destroy(struct branch *root);

/* The node whose self weight one of the branch's parts has. */
uint32_t branch_innermost(const struct branch *branch, struct branch_part part);

/* What one of its parts adds to the branch's total. */
uint64_t branch_part_total(const struct branch *branch, struct branch_part part, uint32_t column);

/* Heaviest first. They are computed once, and live as long as the root. */
struct branch *branch_children(struct branch *branch, size_t *count);
