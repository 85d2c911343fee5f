/* The columns of figures, and the names beside them, that most views share. */
#pragma once

#include "core/format/report/writers.h"
#include "tui/widgets/list.h"

#define SHARE_WIDTH 7

/* Which columns a view has, where there is room and data for them. */
enum figure_flags {
	FIGURES_SELF = 1,
	FIGURES_TREND = 2,
	FIGURES_SORTED = 4,   /* the rows are in the order of ui->sort */
	FIGURES_OF_TASKS = 8, /* which those of another run cannot be matched with */
};

/* Each array is by the snapshot's columns. */
struct weights {
	const uint64_t *self;  /* NULL leaves that cell blank */
	const uint64_t *total; /* NULL leaves them all blank */
	const float *trend;    /* or NULL */
};

void figures_heading(struct ui *ui, unsigned flags, struct pen *pen);
void figures_draw(struct ui *ui, unsigned flags, struct weights weights, struct pen *pen);

/* In percentage points, against the baseline; 0 if there is none. */
double figures_change(const struct snapshot *snapshot, const uint64_t *weights);

void pen_share(struct pen *pen, double share);

/* Takes the last columns for a function's library and file, and draws them or their heading. */
void draw_origin(const struct function *function, struct pen *pen);
void draw_origin_heading(struct ui *ui, const char *first, unsigned flags, struct pen *pen);

/* As name_shorten. */
never_null char *function_label(const struct function *function, int width);

/* Shortened to fit, and coloured by its kind. */
void draw_function_name(const struct function *function, bool inlined, struct pen *pen);

/* The detail line. */
void describe_function(const struct ui *ui, const struct function *function, struct pen *pen);
