/* The Timeline's axis: which time each cell of a lane shows, and how times are written. */
#pragma once

#include "core/profile/query/snapshot.h"
#include "tui/term/pen.h"

/* As `from`: the axis ends at the newest samples, and moves with them. */
#define FOLLOW_THE_PRESENT (UINT64_MAX / 2)

/* What the user has chosen. Zero shows the whole history. */
struct magnification {
	uint64_t cell_length; /* a whole number of slices */
	uint64_t from;
};

struct axis {
	int cells;
	uint64_t from, length;
	bool is_magnified;
};

struct axis axis_of(const struct snapshot *snapshot, struct magnification magnification, int cells);
void axis_extend_query(struct magnification magnification, int cells, struct query *query);

/* Each also works beyond the ends of the axis. */
uint64_t axis_time(struct axis axis, double cell);
int64_t axis_cell(struct axis axis, uint64_t time);

/* The next shorter or longer length for a cell. The shorter is 0 if there is none. */
uint64_t axis_shorter_cell(struct axis axis);
uint64_t axis_longer_cell(struct axis axis);

/* Draws the ticks, from the pen's position. */
void axis_draw(const struct snapshot *snapshot, struct axis axis, struct pen *pen);

/* A moment, or with a `to` a span: "14:03:12.4 (2.4 s)", or "2.4 s" if the start is unknown. */
void axis_describe(const struct snapshot *snapshot, struct time_window span, struct pen *pen);
