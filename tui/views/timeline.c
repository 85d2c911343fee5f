/* A lane for each thread over time. A span chosen here applies to every view. */
#include "tui/views/timeline/timeline_draw.h"
#include "tui/views/timeline/timeline_state.h"
#include "tui/views/view_table.h"

static void reset(struct ui *ui)
{
	struct timeline_state *state = state_of(ui);

	*state = (struct timeline_state){.lanes = state->lanes};
	ui_requery(ui);
}

static void free_state(void *state)
{
	word_counts_free(&((struct timeline_state *)state)->lanes.words);
}

static void extend_query(struct ui *ui, struct query *query)
{
	axis_extend_query(state_of(ui)->magnification, cell_count(ui), query);
}

static void build(struct ui *ui, struct list *list)
{
	if (ui->snapshot->lanes && ui->snapshot->facts.duration)
		lane_list_build(&state_of(ui)->lanes, ui, list, timeline_layout(ui).lanes);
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
		place_cursor(ui, cells < 0 ? cell_count(ui) - 1 : 0);
}

/* Moves the axis and the cursor together. */
static void pan_by(struct ui *ui, int cells)
{
	if (!state_of(ui)->cursor)
		place_cursor(ui, cell_count(ui) / 2);

	int64_t cell = CLAMP(cell_in_history(ui, state_of(ui)->cursor), 0, cell_count(ui) - 1);

	move_cursor(ui, cells);
	pan(ui, state_of(ui)->cursor, cell);
}

/* The life of the selected lane's process, if it began in the run; or else an empty span. */
static struct time_window selected_life(struct ui *ui)
{
	const struct row *row = ui_selected(ui);
	const struct process_life *life =
		row ? ((const struct thread_row *)row->item)->lane->life : NULL;

	return life && life->started && state_of(ui)->lanes.has_processes ? life_span(life)
									  : (struct time_window){0};
}

/* Brings a newly selected process into a magnified axis, unless the user has placed a cursor. */
static void follow_selection(struct ui *ui)
{
	struct timeline_state *state = state_of(ui);

	if (!state->magnification.cell_length || state->cursor ||
	    state->followed == ui_list(ui)->selected)
		return;
	ui_update_rows(ui);
	state->followed = ui_list(ui)->selected;

	struct time_window life = selected_life(ui);

	if (life.from && (life.from >= axis_time(shown_axis(ui), cell_count(ui) - 1) ||
			  life.to <= shown_axis(ui).from))
		pan(ui, life.from, cell_count(ui) / 4);
}

/*
 * With no cursor, a live axis magnifies the present, and any other the selected process or its
 * middle.
 */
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
	state->followed = ui_list(ui)->selected;
	if (!state->cursor && !ui->status.finished && !ui->time.paused)
		state->magnification.from = FOLLOW_THE_PRESENT;
	else if (!state->cursor && selected_life(ui).from)
		pan(ui, selected_life(ui).from, axis.cells / 4);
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
	pan(ui, state->cursor, cell_count(ui) / 2);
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

/* In the order of start, the selection stays, to show what ran beside it. */
static void order_picked(struct ui *ui, struct choice choice)
{
	state_of(ui)->lanes.order = (enum lane_order)choice.value;
	ui_select_key(ui, choice.value == LANES_BY_START ? ui_list(ui)->selected : 0);
}

static void pick_order(struct ui *ui)
{
	static const struct prompt prompt = {{"Order lanes by", PICKER_HINT, true}, order_picked};

	lane_list_offer_orders(&state_of(ui)->lanes, ui, ui_open_dialog(ui, &prompt, NULL));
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
		pan_by(ui, (action == ACTION_STEP_BACK ? -1 : 1) * (cell_count(ui) + 1) / 2);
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
	if (action == ACTION_EXPAND_ALL || action == ACTION_COLLAPSE_ALL) {
		state->shows_whole_command =
			action == ACTION_EXPAND_ALL && !state->shows_whole_command;
		return true;
	}
	if (action == ACTION_SORT) {
		pick_order(ui);
		return true;
	}
	if (ui_list(ui)->rows.count)
		return act_on_lanes(ui, action);
	if (is_jump)
		ui_flash(ui, STYLE_WARM, "There are no lanes to search");
	return is_jump;
}

static bool update(struct ui *ui)
{
	struct timeline_state *state = state_of(ui);

	if (lane_list_find_processes(&state->lanes, ui->snapshot))
		ui_requery(ui); /* the labels are wider now */
	if (ui_view(ui) == &timeline_view)
		follow_selection(ui);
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

/* The first click selects a lane, and the second zooms. */
static void click_label(struct ui *ui, size_t position)
{
	if (position == ui_list(ui)->cursor)
		act(ui, ACTION_ZOOM);
	else if (position < ui_list(ui)->rows.count)
		ui_select(ui, position);
}

static bool handle_mouse(struct ui *ui, const struct keystroke *mouse)
{
	struct timeline_state *state = state_of(ui);
	int cell = CLAMP(mouse->x - label_width(ui), 0, cell_count(ui) - 1);

	if (!ui_list(ui)->rows.count)
		return false;
	if (mouse->gesture == GESTURE_PRESS) {
		struct timeline_layout layout = timeline_layout(ui);
		int line = mouse->y - ui->body.y - layout.overall;

		if (line >= layout.lanes)
			return true;
		if (mouse->x < label_width(ui)) {
			if (line >= 0)
				click_label(ui, ui_list(ui)->top + (size_t)line);
			return true;
		}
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
	.free_state = free_state,
	.filter = FILTER_THREADS,
	.update = update,
	.samples_cleared = reset,
	.extend_query = extend_query,
	.build = build,
	.draw_heading = timeline_draw_heading,
	.draw = timeline_draw,
	.describe = timeline_describe,
	.act = act,
	.handle_mouse = handle_mouse,
	.explain_empty = explain_empty,
};
