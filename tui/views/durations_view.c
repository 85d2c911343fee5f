/* How long single waits and --around calls took, by caller, with the selected row's histogram. */
#include "core/format/report/write_durations.h"
#include "tui/commands/navigation.h"
#include "tui/rows/figures.h"
#include "tui/views/view_table.h"
#include "tui/widgets/histogram.h"

#define REASON_WIDTH 11
#define HISTOGRAM_LINES_MAX 16
#define CALLERS_DEPTH_MAX 250

struct durations_state {
	enum duration_order order;
	int count_width;
	bool has_estimates;
};

static const struct duration_column {
	const char *title;
	enum duration_order order;
	int from_width; /* of the screen */
} columns[] = {
	{"COUNT", DURATIONS_BY_COUNT, 40},   {"TOTAL", DURATIONS_BY_TOTAL, 76},
	{"MEDIAN", DURATIONS_BY_MEDIAN, 50}, {"P99", DURATIONS_BY_P99, 68},
	{"MAX", DURATIONS_BY_MAX, 0},
};

static struct durations_state *state_of(const struct ui *ui)
{
	return ui_pane_of(ui, &durations_view)->state;
}

static void extend_query(struct ui *ui, struct query *query)
{
	(void)ui;
	query->durations = true;
}

/* A copy that lasts as long as the list's rows. It has no parts. */
static const struct duration_row *keep_row(struct list *list, const struct duration_row *row)
{
	struct duration_row *kept = arena_copy(&list->arena, row, sizeof(*row));

	kept->parts = (typeof(kept->parts)){0};
	if (row->bins.count)
		kept->bins.items = arena_copy(&list->arena, row->bins.items,
					      row->bins.count * sizeof(*row->bins.items));
	return kept;
}

/* Adds the row, and returns whether its callers must follow. */
static bool add_row(struct ui *ui, const struct duration_row *figures, struct row row,
		    bool expanded_by_default)
{
	struct list *list = ui_list(ui);

	row.key = figures->key;
	row.function = figures->function;
	row.item = keep_row(list, figures);
	if (row.depth < CALLERS_DEPTH_MAX && duration_row_has_callers(ui->snapshot, figures))
		return list_add_parent(list, row, expanded_by_default);
	list_add(list, row);
	return false;
}

/* `opens_first` expands the first caller at each level, for UNFOLD_HOTTEST. */
static void add_callers(struct ui *ui, const struct duration_row *figures, bool opens_first)
{
	struct list *list = ui_list(ui);
	const struct row above = vec_last(&list->rows);
	cleanup(duration_rows_free) duration_rows callers =
		duration_callers_of(ui->snapshot, figures, state_of(ui)->order);
	bool same_column = callers.count == 1 && above.indent;

	opens_first |= list->unfolding == UNFOLD_HOTTEST && above.key == list->selected;
	for (size_t i = 0; i < callers.count; i++) {
		const struct duration_row *caller = &callers.items[i];
		struct row row = {
			.text = caller->function->name,
			.number = callers.count == 1, /* its figures are those of the row above */
			.depth = above.depth + 1,
			.indent = above.indent + !same_column,
			.guides = same_column ? above.guides
					      : above.guides << 1 | (i + 1 < callers.count),
			.is_only_child = same_column,
		};

		if (opens_first && i == 0)
			list_set_expanded(list, caller->key, true);
		if (add_row(ui, caller, row, callers.count == 1))
			add_callers(ui, caller, opens_first && i == 0);
	}
}

static void build(struct ui *ui, struct list *list)
{
	struct durations_state *state = state_of(ui);
	cleanup(duration_rows_free) duration_rows rows =
		duration_rows_of(ui->snapshot, state->order);

	state->count_width = text_width("COUNT▾");
	state->has_estimates = false;
	vec_each(row, &rows) {
		autofree char *text =
			xasprintf("%s%s%s", row->function->name, row->caller ? " in " : "",
				  row->caller ? row->caller->name : "");

		state->count_width =
			MAX(state->count_width, text_width(figure_duration_count(row).text));
		state->has_estimates |= row->unmeasured > 0;
		if (add_row(ui, row, (struct row){.text = arena_strdup(&list->arena, text)}, false))
			add_callers(ui, row, false);
	}
}

/* 0 if the screen is too narrow for it. */
static int column_width(const struct durations_state *state, const struct duration_column *column)
{
	int gap = COLS >= 100 ? 3 : 1;
	bool is_percentile =
		column->order == DURATIONS_BY_MEDIAN || column->order == DURATIONS_BY_P99;

	if (COLS < column->from_width && column->order != state->order)
		return 0;
	if (column->order == DURATIONS_BY_COUNT)
		return state->count_width + gap - 1;
	return text_width("1.23 ms") + gap + (is_percentile && state->has_estimates);
}

static int reason_width(void)
{
	return COLS >= 60 ? REASON_WIDTH : 0;
}

static void draw_heading(struct ui *ui, struct pen *pen)
{
	const struct durations_state *state = state_of(ui);

	for (const struct duration_column *column = columns; column < columns + ARRAY_SIZE(columns);
	     column++) {
		bool is_sorted = column->order == state->order;
		autofree char *title = xasprintf("%s%s", column->title, is_sorted ? "▾" : "");

		pen_right(pen, is_sorted ? STYLE_ACCENT : STYLE_STRONG, column_width(state, column),
			  title);
	}
	ui_add_hotspot(ui, pen, 0, ACTION_SORT);
	pen_skip(pen, COLS >= 100 ? 3 : 1);

	struct pen reason = pen_take(pen, reason_width());

	pen_text(&reason, STYLE_STRONG, "REASON");
	pen_text(pen, STYLE_STRONG, "  FUNCTION");
}

static struct figure figure_of(const struct duration_row *row, enum duration_order order)
{
	switch (order) {
	case DURATIONS_BY_COUNT:
		return figure_duration_count(row);
	case DURATIONS_BY_TOTAL:
		return figure_duration(row->total);
	case DURATIONS_BY_MEDIAN:
		return figure_percentile(row, row->median);
	case DURATIONS_BY_P99:
		return figure_percentile(row, row->p99);
	case DURATIONS_BY_MAX:
		break;
	}
	return figure_longest(row);
}

/* A maximum far above the median is a stall, which is what this view is for. */
static bool has_stall(const struct duration_row *row)
{
	return row->median && row->max >= 10 * MILLISECOND && row->max / 10 >= row->median;
}

static void draw_figures(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct durations_state *state = state_of(ui);

	for (const struct duration_column *column = columns; column < columns + ARRAY_SIZE(columns);
	     column++) {
		enum style style = row->depth ? STYLE_QUIET : STYLE_PLAIN;

		if (column->order == DURATIONS_BY_MAX && has_stall(row->item))
			style = STYLE_HOT;
		pen_right(pen, style, column_width(state, column),
			  row->number ? "" : figure_of(row->item, column->order).text);
	}
	pen_skip(pen, COLS >= 100 ? 3 : 1);
}

/* "nanosleep in flush". The caller tells more than the call, so it is the last to be shortened. */
static void draw_call(const struct duration_row *row, struct pen *pen)
{
	int wanted = row->caller ? text_width(" in ") + text_width(row->caller->name) : 0;
	int kept = MIN(wanted, pen_room(pen) * 2 / 3);

	pen->limit -= kept;
	draw_function_name(row->function, false, pen);
	pen->limit += kept;
	if (!row->caller)
		return;
	pen_text(pen, STYLE_QUIET, " in ");
	draw_function_name(row->caller, false, pen);
}

static void draw_row(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct duration_row *figures = row->item;

	draw_figures(ui, row, pen);

	struct pen reason = pen_take(pen, reason_width());

	pen_text(&reason, STYLE_QUIET, row->depth ? "" : duration_row_kind(figures) ?: "");
	list_draw_guides(ui_list(ui), row, pen);
	if (row->depth && row->function->is_root)
		pen_text(pen, STYLE_QUIET, "in ");
	else if (row->depth)
		pen_text(pen, STYLE_QUIET, COLS >= 100 ? "called by " : "by ");
	draw_call(figures, pen);
}

static void draw_histogram(struct ui *ui, const struct row *row, int y, int lines)
{
	const struct duration_row *figures = row->item;
	struct pen title = ui_pen(ui, y);

	pen_fill(&title, STYLE_BAND);
	pen_printf(&title, STYLE_STRONG, " %s %s%s", figure_duration_count(figures).text,
		   figures->is_call ? "call" : "wait", plural(figures->count));
	pen_text(&title, STYLE_QUIET, row->depth ? " under " : figures->is_call ? " of " : " at ");
	draw_call(figures, &title);
	if (!figures->median) {
		struct pen pen = ui_pen(ui, y + 1);

		pen_text(&pen, STYLE_QUIET,
			 figures->count ? " Too few of them were measured for a histogram."
					: " No wait here has ended in this window of time.");
		return;
	}

	autovec histogram_ranges ranges = histogram_of(figures, lines);

	for (size_t i = 0; i < ranges.count; i++) {
		struct pen pen = ui_pen(ui, y + 1 + (int)i);

		histogram_draw_line(&ranges, i, &pen);
	}
}

/* The histogram's place is fixed, so that the rows do not move with the selection. */
static void draw(struct ui *ui, struct list *list)
{
	int lines = ui->body.height >= 10 ? MIN(ui->body.height * 2 / 5, HISTOGRAM_LINES_MAX) : 0;

	ui->body.height -= lines ? lines + 1 : 0;
	list_scroll(list, (size_t)ui->body.height);
	for (size_t i = list->top; i < MIN(list->rows.count, list->top + (size_t)ui->body.height);
	     i++) {
		struct pen pen = ui_pen(ui, ui->body.y + (int)(i - list->top));

		if (i == list->cursor)
			pen_fill(&pen, STYLE_SELECTED);
		draw_row(ui, &list->rows.items[i], &pen);
	}
	if (lines)
		draw_histogram(ui, &list->rows.items[list->cursor], ui->body.y + ui->body.height,
			       lines);
}

static void describe_place(const struct function *function, struct pen *pen)
{
	pen_text(pen, STYLE_STRONG, function->signature);
	if (*function->library_label)
		pen_printf(pen, STYLE_LIBRARY, "  %s", function->library_label);
	if (function->file)
		pen_printf(pen, STYLE_QUIET, "  %s", function->file);
}

/* Whether most of the row's time is missing from its durations, as when a thread is stuck. */
static bool is_still_waiting(const struct duration_row *row)
{
	return !row->is_call && row->count &&
	       (double)row->total > 2 * duration_row_sum(row) + SECOND;
}

static void describe(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct duration_row *figures = row->item;

	if (figures->unmeasured && !figures->is_call)
		pen_text(pen, STYLE_WARM, ESTIMATE_NOTE);
	else if (durations_lost_stacks(ui->snapshot))
		pen_text(pen, STYLE_WARM, MERGED_NOTE);
	else if (is_still_waiting(figures))
		pen_text(pen, STYLE_WARM,
			 "Most of TOTAL is in waits that have not ended, which MAX leaves out.");
	else
		describe_place(figures->caller ?: figures->function, pen);
}

static bool has_timed_event(const struct snapshot *snapshot)
{
	vec_each(event, &snapshot->events)
		if (event->unit == UNIT_WAIT_TIME)
			return true;
	return false;
}

static bool has_timed_samples(const struct snapshot *snapshot)
{
	for (uint32_t i = 0; i < snapshot->column_count; i++)
		if (snapshot->columns[i].event.unit == UNIT_WAIT_TIME &&
		    snapshot->columns[i].samples)
			return true;
	return false;
}

static struct empty_reason explain_empty(struct ui *ui)
{
	bool is_live = ui->status.is_live;

	if (!ui->snapshot)
		return (struct empty_reason){0};
	if (!has_timed_event(ui->snapshot))
		return (struct empty_reason){
			"No durations",
			is_live ? "This view shows how long single waits and calls took. For "
				  "waits, "
				  "press F2 and add off-cpu or wall. For a function's calls, start "
				  "stacktop with --around FUNCTION."
				: "This view shows how long single waits and calls took. For "
				  "waits, "
				  "record with -e off-cpu or -e wall. For a function's calls, "
				  "record "
				  "with --around FUNCTION."};
	if (!has_timed_samples(ui->snapshot) && !ui->snapshot->columns[0].samples)
		return (struct empty_reason){0};
	return (struct empty_reason){
		"No durations",
		is_live ? "No wait or call that passes the filters has ended in this window of "
			  "time. "
			  "] makes the window longer."
			: "No wait or call that passes the filters has ended in this window of "
			  "time, "
			  "or the file is from an older stacktop or another program."};
}

static void order_picked(struct ui *ui, struct choice choice)
{
	state_of(ui)->order = (enum duration_order)choice.value;
	ui_select_key(ui, 0);
}

static void pick_order(struct ui *ui)
{
	static const struct prompt prompt = {{"Sort by", PICKER_HINT, true}, order_picked};
	static const struct choice choices[] = {
		{"max", "the slowest single one", .value = DURATIONS_BY_MAX},
		{"p99", "only 1 in 100 took longer", .value = DURATIONS_BY_P99},
		{"median", "half took longer", .value = DURATIONS_BY_MEDIAN},
		{"total", "the time of them all", .value = DURATIONS_BY_TOTAL},
		{"count", "how many ended", .value = DURATIONS_BY_COUNT},
	};
	struct dialog *dialog = ui_open_dialog(ui, &prompt, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		dialog_add(dialog, choices[i], choices[i].value == state_of(ui)->order);
}

static bool act(struct ui *ui, enum action action)
{
	const struct row *row = ui_selected(ui);

	if (action == ACTION_SORT)
		pick_order(ui);
	else if (action == ACTION_ZOOM && row && row->can_expand && !row->expanded)
		navigate_fold(ui, ACTION_EXPAND_HOTTEST);
	else
		return false;
	return true;
}

const struct view durations_view = {
	.name = "Durations",
	.flags = VIEW_SHOWS_HISTORY | VIEW_REGROUPS_IN_PLACE,
	.state_size = sizeof(struct durations_state),
	.extend_query = extend_query,
	.build = build,
	.draw_heading = draw_heading,
	.draw = draw,
	.describe = describe,
	.explain_empty = explain_empty,
	.act = act,
};
