/* Draws the cells of a Timeline lane, and says what they mean. */
#pragma once

#include "core/profile/query/lanes.h"
#include "tui/views/timeline/timeline_axis.h"

/* From `first` to `last`, which may lie beyond the axis. There are none if `first` is greater. */
struct cell_range {
	int64_t first, last;
};

void lane_draw(const struct snapshot *snapshot, const struct thread_row *thread, struct axis axis,
	       struct cell_range marked, struct pen *pen);

/* The states that are on screen, or the rate of a full cell; then the time that a cell covers. */
void lane_draw_legend(const struct snapshot *snapshot, struct axis axis, struct pen *pen);

/* The shares of the states in these cells, or their rate. Nothing unless all are on the axis. */
void lane_describe(const struct snapshot *snapshot, const struct lane *lane, struct axis axis,
		   struct cell_range cells, struct pen *pen);

/* A lane's weight for each nanosecond, in the event's terms: "1.50 cores", "300/s". */
struct figure lane_rate(const struct snapshot *snapshot, double rate);

/* A lane's weight, in its unit. */
struct figure lane_amount(const struct snapshot *snapshot, double weight);
