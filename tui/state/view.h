/* What a view provides. Each is one file in tui/views/. */
#pragma once

#include "tui/term/terminal.h"
#include "tui/widgets/list.h"

enum view_id {
	VIEW_FUNCTIONS,
	VIEW_TREE,
	VIEW_FLAME,
	VIEW_PROCESSES,
	VIEW_LIBRARIES,
	VIEW_TIMELINE,
	VIEW_STACKS,
	VIEW_ZOOM, /* the first with no tab of its own */
	VIEW_ANNOTATE,
	VIEW_HELP,
	VIEW_MESSAGES,
	VIEW_COUNT,
};

#define TAB_COUNT VIEW_ZOOM

/* What the filter key narrows. */
enum filter_target {
	FILTER_STACKS, /* to those through a matching function */
	FILTER_ROWS,   /* the view hides functions itself, and the percentages stay */
	FILTER_THREADS,
	FILTER_LIBRARIES,
};

/*
 * Only `name`, `build` and one of `draw_row` and `draw` are required. A view must cope with any
 * snapshot: until its own question is answered, it is given the answer to the one before.
 */
struct view {
	const char *name;
	enum filter_target filter;
	bool is_pager; /* it needs no samples, and scrolls with no cursor */

	/* Adds what the view needs to the question. */
	void (*extend_query)(struct ui *ui, struct query *query);

	/* Fills ui->rows, with their data in ui->row_arena. */
	void (*build)(struct ui *ui);

	void (*draw_heading)(struct ui *ui, struct pen *pen);
	void (*draw_row)(struct ui *ui, const struct row *row, struct pen *pen);
	void (*draw)(struct ui *ui);

	/* The detail line; by default, the full name and place of the row's function. */
	void (*describe)(struct ui *ui, const struct row *row, struct pen *pen);

	/* Each returns false to leave the input to the usual handling. */
	bool (*act)(struct ui *ui, enum action action);
	bool (*handle_mouse)(struct ui *ui, const struct keystroke *mouse);

	/* Expands whatever hides a function's row, and gives that row's key. */
	uint64_t (*reveal)(struct ui *ui, const struct function *function, uint64_t preferred_key);
};

extern const struct view functions_view, tree_view, flame_view, processes_view, libraries_view,
	timeline_view, stacks_view, zoom_view, annotate_view, help_view, messages_view;

const struct view *view_by_id(enum view_id id);
