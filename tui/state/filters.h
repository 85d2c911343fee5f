/* The zoom and the filters. All views share them, and Esc undoes each change. */
#pragma once

#include "tui/state/view.h"

struct filters {
	struct query query;	    /* `through` is the zoom */
	char *filter;		    /* a pattern for the names of functions, or NULL */
	char *zoom_name;	    /* kept for when the function has no samples */
	VEC(function_id) zoom_path; /* from the root to the zoomed flame box; or empty */
};

struct undo_step {
	struct filters filters;
	struct pane *pane; /* where the change was made */
	uint64_t selected; /* that pane's selection */
	struct pane *tab;  /* to return to, if the change switched tabs; or NULL */
};

void filters_free(struct filters *filters);

/* Saves an undo step, marks the query as changed, and returns the filters to modify. */
never_null struct filters *filters_change(struct ui *ui);

/* After filters_change, switches to Functions. Undoing the change switches back. */
void filters_show_functions(struct ui *ui);

/* Returns the function whose stacks the view is limited to, or 0. */
function_id filters_zoomed_function(const struct ui *ui);

/* Replaces a pattern with a copy of `text`, or with NULL if that is NULL or empty. */
void filters_set_pattern(char **pattern, const char *text);
void filters_set_exact(char **pattern, const char *text);

/* Selects one thread, or if `tid` is 0 one process, or if both are 0 everything. */
void filters_set_task(struct filters *filters, uint32_t pid, uint32_t tid);

/* The mode on screen. Mixed is stored as FRAMES_DEFAULT, so that a save uses its format's own. */
enum frames_mode filters_frames(const struct filters *filters);
void filters_set_frames(struct filters *filters, enum frames_mode mode);

/* Shows the functions of the selected row's process or thread. */
void filters_zoom_task(struct ui *ui);

action_handler filters_zoom, filters_undo, filters_toggle, filters_cycle_frames, filters_hide,
	filters_ignore;
