/* The Timeline's state, and the axis and the marked time that follow from it. */
#pragma once

#include "tui/views/timeline/lane_list.h"
#include "tui/views/timeline/timeline_lanes.h"
#include "tui/views/timeline/timeline_spikes.h"

struct timeline_state {
	struct lane_list lanes;
	bool shows_whole_command;
	uint64_t followed; /* the key of the row that the axis was last moved to */

	uint64_t cursor, mark; /* times, or 0 for none */
	struct magnification magnification;
	struct spike spike; /* that of the last jump */
	bool marks_spike;   /* the cursor has not moved since that jump */

	/* Keys that came before the snapshot that they need. */
	enum action deferred[8];
	size_t deferred_count;
};

static inline struct timeline_state *state_of(const struct ui *ui)
{
	return ui_pane_opened_by(ui, ACTION_TIMELINE)->state;
}

static inline int label_width(const struct ui *ui)
{
	return lane_label_width(&state_of(ui)->lanes);
}

static inline int cell_count(const struct ui *ui)
{
	return MAX(COLS - label_width(ui) - 1, 1);
}

static inline struct axis shown_axis(const struct ui *ui)
{
	return axis_of(ui->snapshot, state_of(ui)->magnification, cell_count(ui));
}

/* The cell of a time in the history, or of the nearest time that is. */
int64_t cell_in_history(const struct ui *ui, uint64_t time);

/* The marked cells, or else the cursor's. */
struct cell_range marked_cells(const struct ui *ui);
struct time_window marked_span(const struct ui *ui);
