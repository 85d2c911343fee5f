/* Trees of callers or callees, as rows. A row's `item` is its branch, and `kind` the direction. */
#pragma once

#include "core/profile/query/branch.h"
#include "tui/rows/figures.h"

/* An `open_share` above 100 %, so that no branch starts expanded because of its share. */
#define NEVER_OPEN 101

/* The result is cached, and valid until the snapshot is replaced. */
never_null struct branch *outline_branch(struct ui *ui, const struct function *function,
					 enum direction direction);

static inline uint64_t outline_child_key(uint64_t parent_key, function_id id, uint32_t line)
{
	return hash_combine(parent_key, id + line) | 1;
}

/*
 * Appends the rows under the last one, which stands for `branch`. An only child starts expanded,
 * and so does a branch with at least the percentage `open_share`.
 */
void outline_add_children(struct ui *ui, struct branch *branch, enum direction direction,
			  double open_share);

/* Call it after figures_draw. `labelled` writes "called by" or "calls" before the name. */
void outline_draw_name(struct ui *ui, const struct row *row, bool labelled, struct pen *pen);

/* Returns the zoomed function, or else the root of the call tree; NULL if it has no samples. */
const struct function *outline_root(const struct ui *ui);
struct row outline_root_row(struct ui *ui, const struct function *root);

/* For a view's `reveal`: expands the path from the root to the function's heaviest call. */
uint64_t outline_reveal(struct ui *ui, const struct function *function, uint64_t preferred_key);
