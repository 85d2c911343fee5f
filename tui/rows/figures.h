/* The columns of figures, and the names beside them, that most views share. */
#pragma once

#include "core/format/report/changes.h"
#include "tui/state/ui.h"

/* Each array is indexed by the snapshot's columns. */
struct weights {
	const uint64_t *self;  /* NULL leaves that cell blank */
	const uint64_t *total; /* NULL leaves them all blank */
	const float *trend;    /* or NULL */
	bool is_one_column; /* the baseline's and the other events' are not known, and stay blank */
};

/* The current view's flags select the columns. */
void figures_heading(struct ui *ui, struct pen *pen);
void figures_draw(struct ui *ui, struct weights weights, struct pen *pen);

/*
 * In percentage points, against the baseline; 0 if there is none. Between amounts it is the growth,
 * as a percentage of the larger total.
 */
double figures_change(const struct snapshot *snapshot, const uint64_t *weights);

/* Whether the snapshot judges that, and sampling alone may explain the change. */
bool figures_change_is_noise(const struct snapshot *snapshot, const uint64_t *weights);

/* The change as text: "+1.5%", or between amounts "+3.50 MiB", with a ~ if it may be noise. */
struct figure figure_change(const struct snapshot *snapshot, const uint64_t *weights);

/*
 * Draws a function's library and file in the last columns, and removes those from the pen. Before
 * them comes the reason for the row's waits, unless that is NULL.
 */
void draw_origin(const struct ui *ui, const struct function *function, const char *reason,
		 struct pen *pen);

/* Fills in the PROCESS column, if there is one. Call it before draw_origin, with the same pen. */
void draw_main_process(struct ui *ui, const struct function *function, struct pen row);

/* Like name_shorten, but leaves a group's name whole. */
never_null char *function_label(const struct function *function, int width);

/* Shortened to fit, and coloured by its kind. */
void draw_function_name(const struct function *function, bool inlined, struct pen *pen);

/* Draws the detail line. */
void describe_function(const struct ui *ui, const struct function *function, struct pen *pen);
