/* Draws the cells of a Timeline lane, and says what they mean. */
#pragma once

#include "core/profile/query/lanes.h"
#include "tui/views/timeline/timeline_axis.h"

/* From `first` to `last`, which may lie beyond the axis. There are none if `first` is greater. */
struct cell_range {
	int64_t first, last;
};

#define STYLE_ALONE STYLE_ACCENT

/* Each cell is one bin, except until the snapshot for a new axis arrives. -1 if there is none. */
int64_t lane_bin_at(const struct snapshot *snapshot, struct axis axis, int64_t cell);
double lane_bin_length(const struct snapshot *snapshot);

/* For at least half of the bin. False for NULL, and for -1. */
bool is_mostly_alone(const struct snapshot *snapshot, const float *alone_bins, int64_t bin);

/* With `shows_life`, it marks where the process ran alone, and where it lived without running. */
void lane_draw(const struct snapshot *snapshot, const struct thread_row *thread, struct axis axis,
	       struct cell_range marked, bool shows_life, struct pen *pen);

/* The states that are on screen, or the rate of a full cell; then the time that a cell covers. */
void lane_draw_legend(const struct snapshot *snapshot, struct axis axis, struct pen *pen);

/* The shares of the states in these cells, or their rate. Nothing unless all are on the axis. */
void lane_describe(const struct snapshot *snapshot, const struct lane *lane, struct axis axis,
		   struct cell_range cells, struct pen *pen);

/* A lane's weight for each nanosecond, in the event's terms: "1.50 cores", "300/s". */
struct figure lane_rate(const struct snapshot *snapshot, double rate);
