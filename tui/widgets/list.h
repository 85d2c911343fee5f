/*
 * Every view is a list of rows, made afresh from each snapshot. What is selected and expanded is
 * kept by the rows' keys, so it follows a function while the figures and the order move.
 */
#pragma once

#include "core/base/map.h"
#include "core/profile/query/snapshot.h"
#include "tui/commands/actions.h"
#include "tui/term/pen.h"

struct row {
	uint64_t key;			 /* the same in every snapshot; never 0 */
	const char *text;		 /* what a search looks in */
	const struct function *function; /* or NULL */
	const void *item;		 /* the view's own, as are `kind` and `number` */
	int kind;
	uint32_t number;
	uint32_t pid, tid; /* or 0 */
	uint32_t depth;	   /* its parent is the nearest row above with less */
	uint32_t indent;   /* as `depth`, but an only child stays under its parent */
	uint64_t guides;   /* bit 0: a sibling follows; bit 1: one follows its parent; and so on */
	bool is_only_child;
	bool can_expand, expanded;
};

/* A wish to expand more than one row, granted as the rows are next made. */
enum unfolding {
	UNFOLD_NOTHING,
	UNFOLD_HOTTEST,
	UNFOLD_ALL,
};

struct list {
	uint64_t selected; /* 0 until the user moves: the cursor then stays on the first row */
	size_t cursor, top;
	struct map folds;
	enum unfolding unfolding;
	bool all_collapsed; /* so rows that start expanded no longer do */
};

/* Whether the row is expanded. `at_first` decides for a row never seen before. */
bool list_is_expanded(struct list *list, uint64_t key, bool at_first);
void list_set_expanded(struct list *list, uint64_t key, bool expanded);

/* Whether UNFOLD_ALL still holds: it stops before the rows are too many to be of use. */
bool list_unfolds_all(struct ui *ui);

/* Appends a row that has children, and tells whether they are to follow. */
bool list_add_parent(struct ui *ui, struct row row, bool expanded_at_first);

/* Appends a row one level under a row of the top level. */
void list_add_child(struct ui *ui, struct row row, bool is_last);

/* Puts the cursor back on the selected row, once the rows are new. */
void list_find_selection(struct ui *ui);
void list_select(struct ui *ui, size_t position);

/* The position of the row's parent, or its own if it has none. */
size_t list_parent(const struct ui *ui, size_t position);

void list_draw(struct ui *ui);
void list_click(struct ui *ui, int y);

/* The lines of the tree and the mark that says whether the row is expanded. */
void list_draw_guides(struct ui *ui, const struct row *row, struct pen *pen);

action_handler list_move, list_fold;
