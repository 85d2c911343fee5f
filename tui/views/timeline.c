/* A lane for each thread over time. A span chosen here applies to every view. */
#include "tui/state/ui.h"
#include "tui/views/timeline/timeline_lanes.h"
#include "tui/views/timeline/timeline_spikes.h"
#include "tui/views/view_table.h"
#include "tui/widgets/process_rows.h"

/* The legend and the keys, where the screen is tall enough. */
#define FOOTER_LINES 2

struct timeline_state {
	uint64_t cursor, mark; /* times, or 0 for none */
	struct magnification magnification;
	struct spike spike; /* that of the last jump */
	bool marks_spike;   /* the cursor has not moved since that jump */

	/* Keys that came before the snapshot that they need. */
	enum action deferred[8];
	size_t deferred_count;
};

static struct timeline_state *state_of(const struct ui *ui)
{
	return ui_pane_of(ui, &timeline_view)->state;
}

static struct axis shown_axis(const struct ui *ui)
{
	return axis_of(ui->snapshot, state_of(ui)->magnification);
}

static void reset(struct ui *ui)
{
	*state_of(ui) = (struct timeline_state){0};
	ui_requery(ui);
}

static void extend_query(struct ui *ui, struct query *query)
{
	axis_extend_query(state_of(ui)->magnification, query);
}

static int lanes_height(const struct ui *ui)
{
	return ui->body.height - (ui->body.height >= 4 * FOOTER_LINES ? FOOTER_LINES : 0);
}

static int by_pid_and_tid(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid) ?: strcmp(a->text, b->text);
}

static int least_idle_first(const void *left, const void *right)
{
	const struct thread_row *a = ((const struct row *)left)->item;
	const struct thread_row *b = ((const struct row *)right)->item;

	return COMPARE(b->lane->busy, a->lane->busy) ?: by_pid_and_tid(left, right);
}

static void build(struct ui *ui, struct list *list)
{
	const struct snapshot *snapshot = ui->snapshot;

	if (!snapshot->lanes || !snapshot->facts.duration)
		return;
	vec_each(thread, &snapshot->threads)
		if (thread->selected || !ui->filters.query.comm)
			list_add(list, (struct row){.key = thread_key(thread),
						    .text = thread_name(thread),
						    .item = thread,
						    .pid = thread->pid,
						    .tid = thread->tid});

	/* Use a stable order if all lanes are visible; otherwise the busiest come first. */
	if (list->rows.count <= (size_t)lanes_height(ui))
		vec_sort(&list->rows, by_pid_and_tid);
	else if (lanes_have_states(snapshot->lanes))
		vec_sort(&list->rows, least_idle_first);
}

/* The cell of a time in the history, or of the nearest time that is. */
static int64_t cell_in_history(const struct ui *ui, uint64_t time)
{
	const struct snapshot *snapshot = ui->snapshot;

	return axis_cell(shown_axis(ui),
			 CLAMP(time, snapshot->history_from, snapshot->facts.duration - 1));
}

/* The marked cells, or else the cursor's. */
static struct cell_range marked_cells(const struct ui *ui)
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

static struct time_window marked_span(const struct ui *ui)
{
	struct axis axis = shown_axis(ui);
	struct cell_range cells = marked_cells(ui);
	uint64_t from = axis_time(axis, (double)cells.first) / SLICE_LENGTH * SLICE_LENGTH;
	uint64_t to = axis_time(axis, (double)cells.last + 1) + SLICE_LENGTH - 1;

	return (struct time_window){from, MAX(to - to % SLICE_LENGTH, from + SLICE_LENGTH)};
}

static void draw_heading(struct ui *ui, struct pen *pen)
{
	struct pen label = pen_take(pen, LANE_LABEL_WIDTH);

	pen_text(&label, STYLE_STRONG, COLS >= 60 ? "  TOTAL THREAD" : " THREAD");
	axis_draw(ui->snapshot, shown_axis(ui), pen);
}

static void draw_label(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct thread_row *thread = row->item;
	struct pen label = pen_take(pen, LANE_LABEL_WIDTH);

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

/* Omits a hint that does not fit completely. */
static void draw_hint(struct pen *pen, const char *keys, const char *meaning)
{
	if (text_width(keys) + 1 + text_width(meaning) > pen_room(pen))
		return;
	pen_text(pen, STYLE_KEY, keys);
	pen_printf(pen, STYLE_QUIET, " %s", meaning);
	pen_skip(pen, COLS >= 100 ? 3 : 2);
}

static void draw_hints(const struct timeline_state *state, struct pen *pen)
{
	bool is_peak = state->spike.kind == SPIKE_PEAK;

	if (state->marks_spike) {
		draw_hint(pen, "Enter", "show its stacks");
		draw_hint(pen, is_peak ? "P" : "S", is_peak ? "next peak" : "next slowest");
	} else if (state->mark) {
		draw_hint(pen, "Enter", "show this span in every view");
		draw_hint(pen, "← →", "extend");
	} else {
		draw_hint(pen, "P", "peak");
		draw_hint(pen, "S", "slowest wait");
	}
	draw_hint(pen, "+ -", "magnify");
	if (!state->mark)
		draw_hint(pen, "← →", "move");
	if (!state->mark && !state->marks_spike) {
		draw_hint(pen, "v", "mark a span");
		draw_hint(pen, "Enter", "zoom");
	}
	if (state->cursor || state->magnification.cell_length)
		draw_hint(pen, "Esc", "clear");
}

static void draw(struct ui *ui, struct list *list)
{
	struct axis axis = shown_axis(ui);
	struct cell_range marked = marked_cells(ui);
	int height = lanes_height(ui);

	list_scroll(list, (size_t)height);
	for (size_t i = list->top; i < MIN(list->rows.count, list->top + (size_t)height); i++) {
		struct pen pen = ui_pen(ui, ui->body.y + (int)(i - list->top));

		if (i == list->cursor)
			pen_fill(&pen, STYLE_SELECTED);
		draw_label(ui, &list->rows.items[i], &pen);
		lane_draw(ui->snapshot, list->rows.items[i].item, axis, marked, &pen);
	}
	if (height == ui->body.height)
		return;

	struct pen legend = ui_pen(ui, ui->body.y + height), hints = ui_pen(ui, legend.y + 1);

	pen_skip(&legend, 1);
	lane_draw_legend(ui->snapshot, axis, &legend);
	pen_skip(&hints, 1);
	draw_hints(state_of(ui), &hints);
}

static void describe_spike(const struct snapshot *snapshot, const struct spike *spike,
			   struct pen *pen)
{
	if (spike->kind == SPIKE_PEAK && snapshot_is_gauge(snapshot)) {
		pen_printf(pen, STYLE_STRONG, "Steepest rise %zu  ", spike->rank);
		return;
	}
	if (spike->kind == SPIKE_PEAK) {
		pen_printf(pen, STYLE_STRONG, "Peak %zu: %s", spike->rank,
			   lane_rate(snapshot, spike->size).text);
		pen_printf(pen, STYLE_PLAIN, ", usually %s  ",
			   lane_rate(snapshot, spike->usual).text);
		return;
	}
	pen_printf(pen, STYLE_STRONG, "Slowest %zu: %s %s", spike->rank,
		   figure_duration((uint64_t)MIN(spike->size, (double)INT64_MAX)).text,
		   spike->is_call ? "call" : spike->reason ?: "wait");
	pen_text(pen, STYLE_PLAIN, spike->is_idle ? " (idle)  " : "  ");
}

static void describe(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct timeline_state *state = state_of(ui);
	const struct thread_row *thread = row->item;
	struct axis axis = shown_axis(ui);
	struct cell_range cells = {0, axis.cells - 1};

	if (state->marks_spike && row->key == state->spike.thread) {
		describe_spike(ui->snapshot, &state->spike, pen);
		axis_describe(ui->snapshot, state->spike.span, pen);
		if (!state->spike.is_shared)
			pen_printf(pen, STYLE_PLAIN, "  %s %u", row->text, row->tid);
		return;
	}
	pen_printf(pen, STYLE_STRONG, "%s %u", row->text, row->tid);
	if (state->cursor) {
		struct time_window span = marked_span(ui);

		cells = marked_cells(ui);
		span.to = state->mark || state->marks_spike ? span.to : 0;
		pen_skip(pen, 2);
		axis_describe(ui->snapshot, span, pen);
	}
	lane_describe(ui->snapshot, thread->lane, axis, cells, pen);
}

/* Moves a magnified axis so that `time` is in this cell, as far as the history allows. */
static void pan(struct ui *ui, uint64_t time, int64_t cell)
{
	struct magnification *magnification = &state_of(ui)->magnification;

	if (!magnification->cell_length)
		return;
	magnification->from = time - MIN(time, (uint64_t)cell * magnification->cell_length);
	magnification->from = shown_axis(ui).from;
	ui_requery(ui);
}

static void place_cursor(struct ui *ui, int64_t cell)
{
	struct timeline_state *state = state_of(ui);
	struct axis axis = shown_axis(ui);

	cell = CLAMP(cell, cell_in_history(ui, 0), cell_in_history(ui, UINT64_MAX));
	state->cursor = MAX(axis_time(axis, (double)cell + 0.5), 1);
	state->marks_spike = false;
	if (cell < 0 || cell >= axis.cells || state->magnification.from == FOLLOW_THE_PRESENT)
		pan(ui, state->cursor, CLAMP(cell, 0, axis.cells - 1));
}

static void move_cursor(struct ui *ui, int cells)
{
	if (state_of(ui)->cursor)
		place_cursor(ui, cell_in_history(ui, state_of(ui)->cursor) + cells);
	else
		place_cursor(ui, cells < 0 ? LANE_CELLS - 1 : 0);
}

/* Moves the axis and the cursor together. */
static void pan_by(struct ui *ui, int cells)
{
	if (!state_of(ui)->cursor)
		place_cursor(ui, LANE_CELLS / 2);

	int64_t cell = CLAMP(cell_in_history(ui, state_of(ui)->cursor), 0, LANE_CELLS - 1);

	move_cursor(ui, cells);
	pan(ui, state_of(ui)->cursor, cell);
}

/* With no cursor, a live axis magnifies the present, and any other its middle. */
static void set_cell_length(struct ui *ui, uint64_t length)
{
	struct timeline_state *state = state_of(ui);
	struct axis axis = shown_axis(ui);
	uint64_t history = ui->snapshot->facts.duration - ui->snapshot->history_from;

	ui_requery(ui);
	state->magnification = (struct magnification){0};
	if (length > (history - 1) / (uint64_t)axis.cells)
		return;
	state->magnification.cell_length = length;
	if (!state->cursor && !ui->status.finished && !ui->time.paused)
		state->magnification.from = FOLLOW_THE_PRESENT;
	else
		pan(ui, state->cursor ?: axis.from + axis.length / 2, axis.cells / 2);
}

static void magnify(struct ui *ui)
{
	uint64_t length = axis_shorter_cell(shown_axis(ui));

	if (length)
		set_cell_length(ui, length);
	else
		ui_flash(ui, STYLE_WARM,
			 "Samples are kept in slices of %s, so there is no more to see",
			 figure_duration(SLICE_LENGTH).text);
}

static void reduce(struct ui *ui)
{
	if (state_of(ui)->magnification.cell_length)
		set_cell_length(ui, axis_longer_cell(shown_axis(ui)));
	else
		ui_flash(ui, STYLE_WARM, "This is the whole history");
}

static void explain_no_spike(struct ui *ui, enum spike_kind kind)
{
	if (kind == SPIKE_PEAK)
		ui_flash(ui, STYLE_WARM, "There is no peak: the load never rises above its median");
	else if (ui->snapshot->waits.column != NO_COLUMN)
		ui_flash(ui, STYLE_WARM,
			 "No wait here has a known length: it has one once it ends");
	else
		ui_flash(ui, STYLE_WARM, "No waits or calls are timed: that needs %s",
			 ui->status.is_live && !ui->status.finished
				 ? "the event off-cpu or wall, which e adds"
				 : "-e off-cpu, -e wall or --around");
}

static void jump(struct ui *ui, enum spike_kind kind)
{
	struct timeline_state *state = state_of(ui);
	struct spike spike = spike_after(ui->snapshot, kind, &state->spike);

	if (!spike.kind) {
		explain_no_spike(ui, kind);
		return;
	}
	state->spike = spike;
	state->marks_spike = true;
	state->mark = 0;
	state->cursor = spike.span.from / 2 + spike.span.to / 2;
	pan(ui, state->cursor, LANE_CELLS / 2);
	ui_select_key(ui, spike.thread);
}

static void apply_span(struct ui *ui)
{
	filters_change(ui)->query.window = marked_span(ui);
	state_of(ui)->cursor = state_of(ui)->mark = 0;
}

/* One step to undo. The spike stays marked, so that Esc and the same key go on to the next. */
static void show_spike(struct ui *ui)
{
	const struct spike *spike = &state_of(ui)->spike;
	const struct wait_summary *waits = &ui->snapshot->waits;

	if (spike->is_shared && ui_selected(ui)->key == spike->thread) {
		filters_change(ui);
		filters_show_functions(ui);
	} else {
		filters_zoom_task(ui);
		ui->filters.query.no_idle = false; /* within its wait, the thread may seem idle */
	}
	ui->filters.query.window = spike->span;

	/* Any event but wall may have no samples in a wait or a call. */
	if (!waits->running || waits->column != 0)
		ui->query.event = spike->event;
}

static bool act_on_lanes(struct ui *ui, enum action action)
{
	struct timeline_state *state = state_of(ui);
	bool is_magnified = state->magnification.cell_length;

	if (action == ACTION_EXPAND || action == ACTION_COLLAPSE) {
		move_cursor(ui, action == ACTION_EXPAND ? 1 : -1);
	} else if ((action == ACTION_FIRST || action == ACTION_LAST) && state->cursor) {
		place_cursor(ui, action == ACTION_FIRST ? INT64_MIN : INT64_MAX);
	} else if ((action == ACTION_STEP_BACK || action == ACTION_STEP_FORWARD) && is_magnified) {
		pan_by(ui, (action == ACTION_STEP_BACK ? -1 : 1) * (LANE_CELLS + 1) / 2);
	} else if (action == ACTION_MAGNIFY) {
		magnify(ui);
	} else if (action == ACTION_REDUCE) {
		reduce(ui);
	} else if (action == ACTION_NEXT_PEAK || action == ACTION_LONGEST_WAIT) {
		jump(ui, action == ACTION_NEXT_PEAK ? SPIKE_PEAK : SPIKE_SLOW);
	} else if (action == ACTION_MARK) {
		move_cursor(ui, 0);
		state->mark = state->mark ? 0 : state->cursor;
	} else if (action == ACTION_UNDO && (state->cursor || is_magnified)) {
		reset(ui);
	} else if (action == ACTION_ZOOM && state->marks_spike) {
		show_spike(ui);
	} else if (action == ACTION_ZOOM && state->cursor) {
		apply_span(ui);
	} else if (action == ACTION_ZOOM) {
		filters_zoom_task(ui);
	} else {
		return false;
	}
	return true;
}

/* Whether the snapshot has lanes for the current filters, and all of a file that is loading. */
static bool is_up_to_date(const struct ui *ui)
{
	return ui->snapshot && ui->snapshot->lanes && !ui->query.changed && !ui->query.awaiting &&
	       (ui->status.finished || !ui->status.bytes_in_all);
}

static bool act(struct ui *ui, enum action action)
{
	struct timeline_state *state = state_of(ui);
	bool is_jump = action == ACTION_NEXT_PEAK || action == ACTION_LONGEST_WAIT;
	bool must_wait = state->deferred_count ? is_jump || action == ACTION_ZOOM
					       : is_jump && !is_up_to_date(ui);

	if (must_wait) {
		if (state->deferred_count < ARRAY_SIZE(state->deferred))
			state->deferred[state->deferred_count++] = action;
		return true;
	}
	state->deferred_count = 0;
	if (ui_list(ui)->rows.count)
		return act_on_lanes(ui, action);
	if (is_jump)
		ui_flash(ui, STYLE_WARM, "There are no lanes to search");
	return is_jump;
}

static bool update(struct ui *ui)
{
	struct timeline_state *state = state_of(ui);

	if (!state->deferred_count || !is_up_to_date(ui))
		return false;
	for (size_t i = 0; i < state->deferred_count && ui_view(ui) == &timeline_view; i++) {
		ui_update_rows(ui);
		if (ui_list(ui)->rows.count)
			act_on_lanes(ui, state->deferred[i]);
	}
	state->deferred_count = 0;
	ui_requery(ui);
	return false;
}

static bool handle_mouse(struct ui *ui, const struct keystroke *mouse)
{
	struct timeline_state *state = state_of(ui);
	int cell = CLAMP(mouse->x - LANE_LABEL_WIDTH, 0, LANE_CELLS - 1);

	if (!ui_list(ui)->rows.count)
		return false;
	if (mouse->gesture == GESTURE_PRESS) {
		if (mouse->y >= ui->body.y + lanes_height(ui))
			return true;
		if (mouse->x < LANE_LABEL_WIDTH)
			return false;
		place_cursor(ui, cell);
		state->mark = state->cursor;
	} else if (state->mark) {
		place_cursor(ui, cell);
		if (mouse->gesture == GESTURE_RELEASE && cell_in_history(ui, state->mark) != cell)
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
	.update = update,
	.samples_cleared = reset,
	.extend_query = extend_query,
	.build = build,
	.draw_heading = draw_heading,
	.draw = draw,
	.describe = describe,
	.act = act,
	.handle_mouse = handle_mouse,
	.explain_empty = explain_empty,
};
