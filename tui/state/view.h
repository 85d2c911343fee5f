/* The interface of a view. Each view is one file in tui/views, listed in view_table.c. */
#pragma once

#include "core/profile/query/snapshot.h"
#include "tui/term/terminal.h"
#include "tui/widgets/list.h"

struct ui;

enum action {
	ACTION_NONE,
#define ACTION(id, ...) id,
#include "tui/state/action_list.h"
#undef ACTION
	ACTION_COUNT,
};

/* Carries out an action that the view's `act` did not handle. */
typedef void action_handler(struct ui *ui, enum action action);

/* What the filter key applies to. */
enum filter_target {
	FILTER_STACKS, /* keeps the stacks that contain a matching function */
	FILTER_ROWS,   /* the view hides rows itself, and the percentages do not change */
	FILTER_THREADS,
	FILTER_LIBRARIES,
};

enum view_flags {
	VIEW_PAGER = 1 << 0,		 /* text over another view, with no cursor and no query */
	VIEW_SELF_COLUMN = 1 << 1,	 /* has a SELF column, where there is room */
	VIEW_TREND_COLUMN = 1 << 2,	 /* has a TREND column, where there is room */
	VIEW_SORTED = 1 << 3,		 /* its rows are in the order of ui->sort */
	VIEW_REGROUPS_IN_PLACE = 1 << 4, /* a new grouping does not switch to Tree */
	VIEW_SHOWS_HISTORY = 1 << 5,	 /* it has rows even when the time window has no samples */
	VIEW_ZOOMS_IN_PLACE = 1 << 6,	 /* a zoom does not switch to Functions */
	VIEW_SEARCH_EXPANDS = 1 << 7,	 /* a search uses `reveal` to reach collapsed rows */
	VIEW_SAVES_AS_SVG = 1 << 8,	 /* SVG is preselected in the save dialog */
	VIEW_BY_LINE = 1 << 9,		 /* its query keeps calls from different lines apart */
	VIEW_MAGNIFIES = 1 << 10,	 /* it enlarges a zoomed flame box, and keeps all samples */
	VIEW_SHOWS_WAKERS = 1 << 11,	 /* it can show who ended waits */
	VIEW_WAKERS_IN_STACKS = 1 << 12, /* and does so as further frames */
	VIEW_SHOWS_REASONS = 1 << 13,	 /* in a REASON column, or in the detail line */
	VIEW_MAIN_PROCESS = 1 << 16,	 /* says which process a function is mostly from */
	VIEW_PROCESS_COLUMNS = 1 << 17,	 /* has many columns of its own, and rows with no samples */
};

struct empty_reason {
	const char *title, *detail;
};

/*
 * Only `build` and one of `draw_row` and `draw` are required. A view must accept any snapshot:
 * until the one for its own query arrives, it gets the previous one.
 */
struct view {
	const char *name;	 /* on its tab, or in the heading of a pager */
	const char *pager_hint;	 /* in that heading, after the name */
	const char *name_column; /* for figures_heading: the title over the function names */
	unsigned flags;
	enum filter_target filter;
	size_t state_size;		 /* of its private state, which starts as zeros */
	void (*free_state)(void *state); /* frees what that state owns */
	const struct view *when_zoomed;	 /* replaces this view while a function is zoomed into */

	/* For an overlay: `enter` sets ui->overlay, and `close` clears it. */
	void (*enter)(struct ui *ui);
	void (*close)(struct ui *ui);

	/* Runs before each wait for input. Returns true to run again soon, even without input. */
	bool (*update)(struct ui *ui);
	void (*samples_cleared)(struct ui *ui);
	void (*extend_query)(struct ui *ui, struct query *query);
	void (*build)(struct ui *ui, struct list *list);

	void (*draw_heading)(struct ui *ui, struct pen *pen);
	void (*draw_row)(struct ui *ui, const struct row *row, struct pen *pen);
	void (*draw)(struct ui *ui, struct list *list);

	/* Draws the detail line; by default, the full name and location of the row's function. */
	void (*describe)(struct ui *ui, const struct row *row, struct pen *pen);

	/* The label of ACTION_DIRECTION, and why there are no rows. NULL selects the default. */
	const char *(*direction_label)(struct ui *ui);
	struct empty_reason (*explain_empty)(struct ui *ui);

	/* Each returns false to leave the input to the default handling. */
	bool (*act)(struct ui *ui, enum action action);
	bool (*handle_mouse)(struct ui *ui, const struct keystroke *mouse);

	/* Expands the rows above a function's row, and returns that row's key. */
	uint64_t (*reveal)(struct ui *ui, const struct function *function, uint64_t preferred_key);
};

/* A row of the view table. The copy in ui->panes also has the view's rows and state. */
struct pane {
	const struct view *view;
	enum action action;	/* that opens it */
	const char *tab;	/* its name in the config file, or NULL if it has no tab */
	const char *short_name; /* on its tab when the screen is narrow, or NULL */
	struct list list;
	void *state;
};
