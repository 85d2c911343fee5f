/* A lane for each thread over the whole history. A span chosen here applies to every view. */
#include <math.h>

#include "core/profile/query/lanes.h"
#include "tui/state/ui.h"
#include "tui/views/view_table.h"
#include "tui/widgets/process_rows.h"

#define TICK_SPACING 12
#define LABEL_WIDTH (COLS >= 100 ? 34 : COLS >= 60 ? 24 : COLS / 3)
#define LANE_WIDTH MAX(COLS - LABEL_WIDTH - 1, 1)

/* The time axis on screen. Each cell is one bin of the snapshot, except just after a resize. */
struct axis {
	int x, cells;
	uint64_t from, length;
};

struct timeline_state {
	uint64_t cursor, mark; /* times, or 0 for none */
	double peak;	       /* the weight at which a cell is full */
};

static struct timeline_state *state_of(const struct ui *ui)
{
	return ui_pane_of(ui, &timeline_view)->state;
}

static void clear_cursor(struct ui *ui)
{
	state_of(ui)->cursor = state_of(ui)->mark = 0;
}

static struct axis axis_of(const struct snapshot *snapshot)
{
	return (struct axis){LABEL_WIDTH, LANE_WIDTH, snapshot->history_from,
			     MAX(snapshot->facts.duration - snapshot->history_from, 1)};
}

static uint64_t time_at(struct axis axis, double cell)
{
	return axis.from + (uint64_t)(cell * (double)axis.length / axis.cells);
}

static int cell_at(struct axis axis, uint64_t time)
{
	double cell = (double)(time - MIN(time, axis.from)) * axis.cells / (double)axis.length;

	return (int)fmin(cell, axis.cells - 1);
}

static void extend_query(struct ui *ui, struct query *query)
{
	(void)ui;
	query->timeline_bins = (uint32_t)LANE_WIDTH;
}

static int by_pid_and_tid(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid) ?: strcmp(a->text, b->text);
}

static void build(struct ui *ui, struct list *list)
{
	const struct snapshot *snapshot = ui->snapshot;
	float peak = 0;

	vec_each(thread, &snapshot->threads) {
		if (!thread->lane || !snapshot->facts.duration ||
		    (!thread->selected && ui->filters.query.comm))
			continue;
		list_add(list, (struct row){.key = thread_key(thread),
					    .text = thread_name(thread),
					    .item = thread,
					    .pid = thread->pid,
					    .tid = thread->tid});
		for (uint32_t bin = 0; bin < snapshot->query.timeline_bins; bin++)
			peak = MAX(peak, thread->lane->weights[bin]);
	}

	/* Use a stable order if all lanes are visible; otherwise the busiest come first. */
	if (list->rows.count <= (size_t)ui->body.height)
		vec_sort(&list->rows, by_pid_and_tid);
	state_of(ui)->peak = peak;
}

/* Finds the marked cells, or else the cursor's. Returns false if there is no cursor. */
static bool marked_cells(const struct ui *ui, struct axis axis, int *first, int *last)
{
	int cursor = cell_at(axis, state_of(ui)->cursor);
	int mark = state_of(ui)->mark ? cell_at(axis, state_of(ui)->mark) : cursor;

	*first = MIN(cursor, mark);
	*last = MAX(cursor, mark);
	return state_of(ui)->cursor;
}

static struct time_window marked_span(const struct ui *ui)
{
	struct axis axis = axis_of(ui->snapshot);
	int first, last;

	marked_cells(ui, axis, &first, &last);

	uint64_t from = time_at(axis, first) / SLICE_LENGTH * SLICE_LENGTH;
	uint64_t to = (time_at(axis, last + 1) + SLICE_LENGTH - 1) / SLICE_LENGTH * SLICE_LENGTH;

	return (struct time_window){from, MAX(to, from + SLICE_LENGTH)};
}

/* Rounds up to 1, 2 or 5 times a power of ten. */
static uint64_t round_interval(uint64_t least)
{
	for (uint64_t power = SLICE_LENGTH;; power *= 10) {
		if (least <= 5 * power)
			return least <= power ? power : least <= 2 * power ? 2 * power : 5 * power;
	}
}

static void draw_heading(struct ui *ui, struct pen *pen)
{
	struct axis axis = axis_of(ui->snapshot);
	uint64_t step = round_interval(axis.length / (uint64_t)MAX(axis.cells / TICK_SPACING, 2));
	struct pen label = pen_take(pen, axis.x);

	pen_text(&label, STYLE_STRONG, COLS >= 60 ? "  TOTAL THREAD" : " THREAD");
	for (uint64_t tick = (axis.from + step - 1) / step;
	     tick <= (axis.from + axis.length) / step; tick++) {
		autofree char *text = xasprintf("▏%g s", to_seconds(tick * step));

		pen_skip(pen, axis.x + cell_at(axis, tick * step) - pen->x);
		if (text_width(text) <= pen_room(pen))
			pen_text(pen, STYLE_PLAIN, text);
	}
}

static void draw_label(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct thread_row *thread = row->item;
	struct pen label = pen_take(pen, LABEL_WIDTH);

	if (COLS >= 60 && thread->selected)
		pen_share(&label, snapshot_share(ui->snapshot, 0, thread->weight[0]));
	else
		pen_skip(&label, COLS >= 60 ? SHARE_WIDTH : 0);
	pen_skip(&label, 1);
	pen_take_end(&label, 1);
	if (COLS >= 100 && thread->tid) {
		struct pen end = pen_take_end(&label, 8);

		pen_printf(&end, STYLE_QUIET, "%8u", thread->tid);
	}
	pen_searchable(&label, thread->selected ? STYLE_PLAIN : STYLE_FAINT, row->text);
}

static void draw_row(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct snapshot *snapshot = ui->snapshot;
	const struct thread_row *thread = row->item;
	struct axis axis = axis_of(snapshot);
	double peak = state_of(ui)->peak;
	int first, last;
	bool has_cursor = marked_cells(ui, axis, &first, &last);

	draw_label(ui, row, pen);
	for (int cell = 0; cell < axis.cells; cell++) {
		float weight = thread->lane->weights[(size_t)cell * snapshot->query.timeline_bins /
						     (size_t)axis.cells];
		uint64_t time = time_at(axis, cell + 0.5);
		bool counts = thread->selected && time >= snapshot->from && time < snapshot->to;
		enum style style = counts ? STYLE_WARM : STYLE_FAINT;

		if (has_cursor && cell >= first && cell <= last)
			style = STYLE_BADGE;
		pen_text(pen, style, spark_glyph(peak > 0 ? weight / peak : 0));
	}
}

static void describe(struct ui *ui, const struct row *row, struct pen *pen)
{
	struct time_window span = marked_span(ui);

	if (state_of(ui)->mark) {
		pen_printf(pen, STYLE_ACCENT, "%.1f-%.1f s", to_seconds(span.from),
			   to_seconds(span.to));
		pen_text(pen, STYLE_QUIET, "  ← → extend; Enter shows this span in every view");
		return;
	}
	pen_printf(pen, STYLE_STRONG, "%s %u", row->text, row->tid);
	if (state_of(ui)->cursor)
		pen_printf(pen, STYLE_ACCENT, "  %.1f s", to_seconds(span.from));
	pen_text(pen, STYLE_QUIET, "  ← → move; v or a drag marks a span; Enter zooms");
}

static void place_cursor(struct ui *ui, int cell)
{
	struct axis axis = axis_of(ui->snapshot);

	state_of(ui)->cursor = MAX(time_at(axis, CLAMP(cell, 0, axis.cells - 1) + 0.5), 1);
}

static void move_cursor(struct ui *ui, int cells)
{
	struct axis axis = axis_of(ui->snapshot);

	if (state_of(ui)->cursor)
		place_cursor(ui, cell_at(axis, state_of(ui)->cursor) + cells);
	else
		place_cursor(ui, cells < 0 ? axis.cells - 1 : 0);
}

static void apply_span(struct ui *ui)
{
	filters_change(ui)->query.window = marked_span(ui);
	clear_cursor(ui);
}

static bool act(struct ui *ui, enum action action)
{
	struct timeline_state *state = state_of(ui);

	if (!ui_list(ui)->rows.count)
		return false;
	if (action == ACTION_EXPAND || action == ACTION_COLLAPSE) {
		move_cursor(ui, action == ACTION_EXPAND ? 1 : -1);
	} else if ((action == ACTION_FIRST || action == ACTION_LAST) && state->cursor) {
		place_cursor(ui, action == ACTION_FIRST ? 0 : COLS);
	} else if (action == ACTION_MARK) {
		move_cursor(ui, 0);
		state->mark = state->mark ? 0 : state->cursor;
	} else if (action == ACTION_UNDO && state->cursor) {
		clear_cursor(ui);
	} else if (action == ACTION_ZOOM && state->cursor) {
		apply_span(ui);
	} else if (action == ACTION_ZOOM) {
		filters_zoom_task(ui);
	} else {
		return false;
	}
	return true;
}

static bool handle_mouse(struct ui *ui, const struct keystroke *mouse)
{
	struct timeline_state *state = state_of(ui);
	int cell = mouse->x - LABEL_WIDTH;

	if (!ui_list(ui)->rows.count || (mouse->gesture == GESTURE_PRESS && cell < 0))
		return false;
	if (mouse->gesture == GESTURE_PRESS) {
		place_cursor(ui, cell);
		state->mark = state->cursor;
	} else if (state->mark) {
		place_cursor(ui, cell);
		if (mouse->gesture == GESTURE_RELEASE &&
		    cell_at(axis_of(ui->snapshot), state->mark) != cell)
			apply_span(ui);
	}
	return true;
}

static struct empty_reason explain_empty(struct ui *ui)
{
	bool lacks_times =
		ui->snapshot && ui->snapshot->unfiltered_samples && !ui->snapshot->facts.duration;

	return (struct empty_reason){lacks_times ? "No timeline" : NULL,
				     "This profile does not say when its samples were taken."};
}

const struct view timeline_view = {
	.name = "Timeline",
	.flags = VIEW_SHOWS_HISTORY,
	.state_size = sizeof(struct timeline_state),
	.filter = FILTER_THREADS,
	.samples_cleared = clear_cursor,
	.extend_query = extend_query,
	.build = build,
	.draw_heading = draw_heading,
	.draw_row = draw_row,
	.describe = describe,
	.act = act,
	.handle_mouse = handle_mouse,
	.explain_empty = explain_empty,
};
