#include "tui/views/timeline/timeline_state.h"

int64_t cell_in_history(const struct ui *ui, uint64_t time)
{
	const struct snapshot *snapshot = ui->snapshot;

	return axis_cell(shown_axis(ui),
			 CLAMP(time, snapshot->history_from, snapshot->facts.duration - 1));
}

struct cell_range marked_cells(const struct ui *ui)
{
	const struct timeline_state *state = state_of(ui);
	uint64_t one = state->cursor, other = state->mark ?: one;

	if (!state->cursor)
		return (struct cell_range){0, -1};
	if (state->marks_spike) {
		one = state->spike.span.from;
		other = state->spike.span.to - 1;
	}
	return (struct cell_range){cell_in_history(ui, MIN(one, other)),
				   cell_in_history(ui, MAX(one, other))};
}

struct time_window marked_span(const struct ui *ui)
{
	struct axis axis = shown_axis(ui);
	struct cell_range cells = marked_cells(ui);
	uint64_t from = axis_time(axis, (double)cells.first) / SLICE_LENGTH * SLICE_LENGTH;
	uint64_t to = axis_time(axis, (double)cells.last + 1) + SLICE_LENGTH - 1;

	return (struct time_window){from, MAX(to - to % SLICE_LENGTH, from + SLICE_LENGTH)};
}
