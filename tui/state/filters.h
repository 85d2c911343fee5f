/* The zoom and the filters. Every view shares them, and Esc takes back each change. */
#pragma once

#include "tui/state/view.h"

struct filters {
	struct query query;	    /* `through` is the zoom */
	char *filter;		    /* a pattern for the names of functions, or NULL */
	char *zoom_name;	    /* kept for when the function has no samples */
	VEC(function_id) zoom_path; /* to the flame box that was zoomed into, if one was */
};

struct undo_step {
	struct filters filters;
	enum view_id view; /* where the change was made, and the row that was selected */
	uint64_t selected;
	bool left_view;
};

/* One part of the scope, as the header shows it. */
enum active_filter {
	ACTIVE_ZOOM,
	ACTIVE_FILTER,
	ACTIVE_PIDS,
	ACTIVE_TIDS,
	ACTIVE_COMM,
	ACTIVE_DSO,
	ACTIVE_CAPTURE,
	ACTIVE_FOCUS,
	ACTIVE_SPAN,
	ACTIVE_HIDDEN,
	ACTIVE_OWN_CODE,
	ACTIVE_NO_KERNEL,
	ACTIVE_NO_INLINE,
	ACTIVE_RECURSION,
	ACTIVE_FILTER_COUNT,
};

void filters_free(struct filters *filters);

/* Remembers the scope for Esc, and gives it to be changed. The question is then asked again. */
never_null struct filters *filters_change(struct ui *ui);

/* After a change, shows its result in Functions. Undoing it comes back to this view. */
void filters_show_functions(struct ui *ui);

/* Replaces a pattern with a copy of `text`, or with NULL if that is NULL or empty. */
void filters_set_pattern(char **pattern, const char *text);
void filters_set_exact(char **pattern, const char *text);

/* One process, or one thread; 0 and 0 is all. */
void filters_set_task(struct filters *filters, uint32_t pid, uint32_t tid);

/* Shows the functions of the selected row's process or thread. */
void filters_zoom_task(struct ui *ui);

/* Leaves `label` empty if that part of the scope is not in use. */
void active_filter_describe(const struct ui *ui, enum active_filter filter, struct buffer *label);
void active_filter_remove(struct filters *filters, enum active_filter filter);

action_handler filters_zoom, filters_undo, filters_toggle, filters_hide;
