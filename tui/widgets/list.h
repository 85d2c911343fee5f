/*
 * A scrolling list of rows that can be expanded. The rows are rebuilt from each snapshot. The
 * selection and the expanded state are stored by row key, so they survive a change of order.
 */
#pragma once

#include "core/base/map.h"
#include "tui/term/pen.h"

struct row {
	uint64_t key;			 /* the same in every snapshot; never 0 */
	const char *text;		 /* what a search matches */
	const struct function *function; /* or NULL */
	const void *item;		 /* for the view's use, like `kind` and `number` */
	int kind;
	uint32_t number;
	uint32_t pid, tid; /* or 0 */
	uint32_t depth;	   /* its parent is the nearest row above with a smaller depth */
	uint32_t indent;   /* like `depth`, but an only child has its parent's indent */
	uint64_t guides;   /* bit 0: a sibling follows; bit 1: one follows its parent; and so on */
	bool is_only_child;
	bool can_expand, expanded;
};

/* A pending expansion of several rows, applied at the next rebuild. */
enum unfolding {
	UNFOLD_NOTHING,
	UNFOLD_HOTTEST,
	UNFOLD_ALL,
};

struct list {
	VEC(struct row) rows;
	struct arena arena; /* for the rows' text and items */
	double full_bar;    /* the percentage at which a row's bar is full */
	uint64_t selected;  /* a row's key; while 0, the cursor stays on the first row */
	size_t cursor, top;
	size_t height; /* the rows that fit, as of the last list_scroll */
	struct map folds;
	enum unfolding unfolding;
	bool all_collapsed;   /* no row is expanded by default any more */
	bool reveal_children; /* the next list_scroll brings the cursor's children into view */
};

/* Drops the rows and their arena, but keeps the selection and the expanded state. */
void list_clear_rows(struct list *list);
void list_free(struct list *list);

void list_add(struct list *list, struct row row);

/* Appends a row that has children. Returns true if it is expanded, so that they must follow. */
bool list_add_parent(struct list *list, struct row row, bool expanded_by_default);

/* Appends a row one level under a top-level row. */
void list_add_child(struct list *list, struct row row, bool is_last);

/* Appends a row for each line of `text` when wrapped. Only the first has the `item`. */
void list_add_text(struct list *list, int kind, const void *item, const char *text, int width);

/* `by_default` applies to a row that has not been seen before. */
bool list_is_expanded(struct list *list, uint64_t key, bool by_default);
void list_set_expanded(struct list *list, uint64_t key, bool expanded);

/* Whether UNFOLD_ALL is pending and the limit on rows has not been reached. */
bool list_unfolds_all(const struct list *list);

/* Moves the cursor to the selected row after a rebuild. */
void list_find_selection(struct list *list);

/* Returns the position of the row's parent, or its own if it has none. */
size_t list_parent(const struct list *list, size_t position);

/* Sets `top` so that the cursor is among the `height` visible rows. */
void list_scroll(struct list *list, size_t height);

/* Draws the tree lines and the expanded or collapsed marker. */
void list_draw_guides(const struct list *list, const struct row *row, struct pen *pen);
