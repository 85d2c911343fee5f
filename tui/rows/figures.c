#include "tui/rows/figures.h"

#include <math.h>

#include "core/profile/query/processes/thread_weights.h"
#include "core/profile/query/waits/wait_reasons.h"
#include "tui/widgets/name_fit.h"

#define AMOUNT_WIDTH 11
#define CHANGE_WIDTH 8
#define GROWTH_WIDTH 12
#define PART_WIDTH 9
#define REASON_ROOM 14
#define PROCESS_COLUMNS_ROOM 110
#define LIBRARY_FROM 44 /* the least room after the figures that has a LIBRARY column */
#define NAME_ROOM 34	/* reserved for names, however many events there are */

/* Column widths; 0 omits the column. */
struct plan {
	int self, change, amount, bar, trend;
	int growth;	 /* the change of the amount, beside that of the share */
	int sides;	 /* of each of the old and the new amount */
	int part;	 /* of each of the two parts of `wall` */
	int width;	 /* in total, with the gaps */
	uint32_t events; /* how many of the snapshot's columns are shown */
};

/* Of a further event's name. At 80 columns, two such events fit. */
static size_t title_room(const struct snapshot *snapshot)
{
	return COLS >= 140 ? 22 : COLS >= 100 || snapshot->column_count <= 2 ? 14 : 9;
}

static int event_width(const struct snapshot *snapshot, uint32_t column)
{
	autofree char *title = column_title(snapshot, column, title_room(snapshot));

	int width = 1 + text_width(title) + (int)strlen(" total");

	return snapshot->columns[column].unit == UNIT_BYTES ? MAX(width, AMOUNT_WIDTH) : width;
}

static bool shows_reasons(const struct ui *ui)
{
	return ui->snapshot->waits.column == 0 && ui->snapshot->waits.reasons &&
	       ui_view(ui)->flags & VIEW_SHOWS_REASONS;
}

static int process_width(const struct ui *ui)
{
	if (!(ui_view(ui)->flags & VIEW_MAIN_PROCESS) ||
	    !snapshot_has_several_processes(ui->snapshot))
		return 0;
	if (COLS >= 100)
		return COLS >= 140 ? 30 : 22;

	/* It takes the room of the trend, which says more if the processes have one name. */
	return ui->snapshot->usage.memory_total || ui->snapshot->thread_weights->has_several_names
		       ? 17
		       : 0;
}

/* The room that text columns need beyond the name's, before bars and amounts get any. */
static int text_room(const struct ui *ui)
{
	if (ui_view(ui)->flags & VIEW_PROCESS_COLUMNS)
		return PROCESS_COLUMNS_ROOM;
	return (shows_reasons(ui) ? REASON_ROOM : 0) + process_width(ui);
}

static struct plan make_plan(const struct ui *ui)
{
	const struct snapshot *snapshot = ui->snapshot;
	unsigned flags = ui_view(ui)->flags;
	uint32_t baseline = snapshot_baseline(snapshot);

	/* The threads of another run cannot be matched with ours. */
	bool has_change = baseline && !(ui_view(ui)->filter == FILTER_THREADS &&
					snapshot->columns[baseline].is_other_run);
	int change_width = snapshot_compares_amounts(snapshot) ? GROWTH_WIDTH : CHANGE_WIDTH;
	struct plan plan = {
		.self = (flags & VIEW_SELF_COLUMN) && COLS >= 36 ? SHARE_WIDTH : 0,
		.change = has_change && COLS >= 50 ? change_width : 0,
		.part = snapshot->waits.column == 0 && snapshot->waits.running && COLS >= 70
				? PART_WIDTH
				: 0,
		.events = 1,
	};
	int spare = COLS - NAME_ROOM - SHARE_WIDTH - plan.self - plan.change - 2 * plan.part;
	bool has_trend = (flags & VIEW_TREND_COLUMN) && snapshot_open_time(snapshot, 0);

	if (plan.change && snapshot_judges_noise(snapshot) && spare >= AMOUNT_WIDTH)
		spare -= 2 * (plan.sides = AMOUNT_WIDTH);
	else if (plan.change == CHANGE_WIDTH && snapshot->comparison.basis != BASIS_NONE &&
		 spare >= 0)
		spare -= plan.growth = GROWTH_WIDTH;

	/* For memory, these two matter more than other events do. */
	if (snapshot->columns[0].unit == UNIT_BYTES && !plan.sides && spare >= 0)
		spare -= plan.amount = AMOUNT_WIDTH;
	if (snapshot_is_gauge(snapshot) && has_trend && spare >= TREND_BINS)
		spare -= plan.trend = TREND_BINS;
	for (; plan.events < snapshot->column_count; plan.events++) {
		int width = event_width(snapshot, plan.events);

		if (snapshot->columns[plan.events].is_baseline || spare < width)
			break;
		spare -= width;
	}

	int for_text = text_room(ui);

	spare -= for_text;
	if (has_trend && !plan.trend && spare >= 22)
		spare -= plan.trend = TREND_BINS;
	if (spare >= (plan.trend ? 34 : 22))
		spare -= plan.bar = spare >= 90 ? 20 : 10;
	if (!plan.part && !plan.amount && !plan.sides &&
	    spare >= (flags & VIEW_SELF_COLUMN ? 44 : 24))
		spare -= plan.amount = AMOUNT_WIDTH;
	plan.width = COLS - NAME_ROOM - for_text - spare + 2 + !!plan.bar + !!plan.trend;
	return plan;
}

static void heading(struct ui *ui, struct pen *pen, int width, const char *text, bool sorted)
{
	autofree char *marked = xasprintf("%s%s", text, sorted ? "▾" : "");
	int from = pen->x;

	pen_right(pen, sorted ? STYLE_ACCENT : STYLE_STRONG, width, marked);
	ui_add_hotspot(ui, pen, from, ACTION_SORT);
}

/* Whether the bar, the change and the other events' columns show self weights, and not totals. */
static bool measures_self(const struct ui *ui)
{
	return ui_view(ui)->flags & VIEW_SORTED && ui->sort != SORT_TOTAL;
}

struct origin_pens {
	struct pen reason, process, library, file;
};

/* The widths depend only on the room after the figures, so the heading and the rows agree. */
static struct origin_pens take_origin(const struct ui *ui, struct pen *pen, bool has_reason)
{
	int room = pen_room(pen);
	int reason = !shows_reasons(ui) ? 0
		     : room >= 100	? 34
		     : room >= 52	? 26
		     : room >= 36	? 18
					: 0;
	struct origin_pens pens;

	room -= reason;

	/* Only on the whole machine does the process matter more than the library. */
	int least = ui->snapshot->usage.memory_total ? NAME_ROOM - 4 : LIBRARY_FROM;
	int process = room - process_width(ui) >= least ? process_width(ui) : 0;

	room -= process;
	pens.file = pen_take_end(pen, room >= 120 ? 30 : 0);
	pens.library = pen_take_end(pen, room >= 80		? 24
					 : room >= 64		? 20
					 : room >= LIBRARY_FROM ? 14
								: 0);
	pens.process = pen_take_end(pen, process);
	pens.reason = pen_take_end(pen, has_reason ? reason : 0);
	pen_skip(&pens.file, 1);
	pen_skip(&pens.library, 1);
	pen_skip(&pens.process, 1);
	pen_skip(&pens.reason, 1);
	return pens;
}

static void draw_name_heading(struct ui *ui, const char *title, bool sorted, struct pen *pen)
{
	bool by_name = sorted && ui->sort == SORT_NAME,
	     by_library = sorted && ui->sort == SORT_LIBRARY;
	struct origin_pens pens = take_origin(ui, pen, true);

	pen_skip(pen, 2);
	heading(ui, pen, MIN(text_width(title) + by_name, pen_room(pen)), title, by_name);
	pen_text(&pens.reason, STYLE_STRONG, "REASON");
	pen_text(&pens.process, STYLE_STRONG, "PROCESS");
	heading(ui, &pens.library, 7 + by_library, "LIBRARY", by_library);
	pen_text(&pens.file, STYLE_STRONG, "FILE");
}

void figures_heading(struct ui *ui, struct pen *pen)
{
	struct plan plan = make_plan(ui);
	const struct column *columns = ui->snapshot->columns;
	bool sorted = ui_view(ui)->flags & VIEW_SORTED, self = measures_self(ui);

	if (plan.self || self)
		heading(ui, pen, SHARE_WIDTH, "SELF", sorted && ui->sort == SORT_SELF);
	if (plan.self || !self)
		heading(ui, pen, SHARE_WIDTH, "TOTAL", sorted && ui->sort == SORT_TOTAL);
	heading(ui, pen, plan.change, self ? "ΔSELF" : "ΔTOTAL", sorted && ui->sort == SORT_CHANGE);
	pen_right(pen, STYLE_STRONG, plan.growth,
		  ui->snapshot->comparison.basis == BASIS_RATES ? "ΔRATE" : "ΔAMOUNT");
	pen_right(pen, STYLE_STRONG, plan.sides, "OLD");
	pen_right(pen, STYLE_STRONG, plan.sides, "NEW");
	pen_right(pen, STYLE_STRONG, plan.amount, amount_title(columns));
	pen_right(pen, STYLE_STRONG, plan.part, "RUNNING");
	pen_right(pen, STYLE_STRONG, plan.part, "WAITING");
	for (uint32_t i = 1; i < plan.events; i++) {
		autofree char *name = column_title(ui->snapshot, i, title_room(ui->snapshot));
		autofree char *title = xasprintf("%s %s", name, self ? "self" : "total");
		int from = pen->x;

		pen_right(pen, STYLE_STRONG, event_width(ui->snapshot, i), title);
		ui_add_hotspot(ui, pen, from, ACTION_PICK_EVENT);
	}
	pen_skip(pen, plan.bar ? plan.bar + 2 : 1);
	if (plan.trend) {
		pen_text(pen, STYLE_STRONG, " TREND");
		pen_skip(pen, plan.trend - 5);
	}
	pen_skip(pen, 1);
	if (ui_view(ui)->name_column)
		draw_name_heading(ui, ui_view(ui)->name_column, sorted, pen);
}

double figures_change(const struct snapshot *snapshot, const uint64_t *weights)
{
	if (!snapshot_compares_amounts(snapshot))
		return snapshot_share_change(snapshot, weights);

	struct change total = snapshot_total_change(snapshot);
	double larger = fmax(total.before, total.now);

	return larger > 0 ? 100 * change_growth(snapshot_change(snapshot, weights)) / larger : 0;
}

bool figures_change_is_noise(const struct snapshot *snapshot, const uint64_t *weights)
{
	return snapshot_judges_noise(snapshot) &&
	       !change_exceeds_noise(snapshot_change(snapshot, weights));
}

struct figure figure_change(const struct snapshot *snapshot, const uint64_t *weights)
{
	struct change change = snapshot_change(snapshot, weights);
	bool is_marked = change.now != change.before && figures_change_is_noise(snapshot, weights);
	struct figure figure;

	if (snapshot_compares_amounts(snapshot))
		snprintf(figure.text, sizeof(figure.text), "%s%.29s", is_marked ? "~" : "",
			 figure_growth(snapshot, change).text);
	else
		snprintf(figure.text, sizeof(figure.text), "%+.1f%%",
			 figures_change(snapshot, weights));
	return figure;
}

static enum style style_of_change(double percent)
{
	return fabs(percent) < 0.5 ? STYLE_QUIET : percent > 0 ? STYLE_HOT : STYLE_GOOD;
}

static void draw_change(struct pen *pen, const struct plan *plan, const struct snapshot *snapshot,
			const uint64_t *weights)
{
	double points = figures_change(snapshot, weights);
	bool is_shown = fabs(points) >= 0.05 || snapshot_compares_amounts(snapshot);
	struct change change = snapshot_change(snapshot, weights);

	if (!plan->change)
		return;
	pen_right(pen,
		  figures_change_is_noise(snapshot, weights) ? STYLE_FAINT
							     : style_of_change(points),
		  plan->change, is_shown ? figure_change(snapshot, weights).text : "=");
	pen_right(pen, STYLE_PLAIN, plan->growth, figure_growth(snapshot, change).text);
	pen_right(pen, STYLE_QUIET, plan->sides, figure_compared(snapshot, change.before).text);
	pen_right(pen, STYLE_QUIET, plan->sides, figure_compared(snapshot, change.now).text);
}

/* `gap` is how many of the columns must stay blank. */
static void draw_amount(struct pen *pen, int width, int gap, const struct column *column,
			uint64_t weight)
{
	struct figure amount = figure_weight(column, weight);

	if (text_width(amount.text) > width - gap)
		snprintf(amount.text, sizeof(amount.text), "%.2e", column_value(column, weight));
	pen_right(pen, STYLE_QUIET, width, weight ? amount.text : "");
}

void figures_draw(struct ui *ui, struct weights weights, struct pen *pen)
{
	const struct snapshot *snapshot = ui->snapshot;
	struct plan plan = make_plan(ui);

	if (!weights.total) {
		pen_skip(pen, plan.width);
		return;
	}

	const uint64_t *measure = weights.self && measures_self(ui) ? weights.self : weights.total;
	double share = snapshot_share(snapshot, 0, measure[0]);
	double total = snapshot_share(snapshot, 0, weights.total[0]);
	double bar = share / ui_list(ui)->full_bar;
	bool is_nested = (ui_view(ui)->flags & VIEW_SORTED) && !weights.self;

	if (plan.self && weights.self)
		pen_share(pen, snapshot_share(snapshot, 0, weights.self[0]));
	else
		pen_skip(pen, plan.self);
	/* Beside SELF, a total is not coloured: large totals, like that of main, are normal. */
	if (plan.self)
		pen_percentage(pen, total >= 0.5 ? STYLE_PLAIN : STYLE_QUIET, total);
	else
		pen_share(pen, share);
	if (weights.is_one_column)
		pen_skip(pen, plan.change + plan.growth + 2 * plan.sides);
	else
		draw_change(pen, &plan, snapshot, measure);
	draw_amount(pen, plan.amount, 1, snapshot->columns, measure[0]);
	draw_amount(pen, plan.part, 0, snapshot->columns, weights.total[snapshot->waits.running]);
	draw_amount(pen, plan.part, 0, snapshot->columns, weights.total[snapshot->waits.waiting]);
	for (uint32_t i = 1; i < plan.events; i++) {
		int width = snapshot->columns[i].unit == UNIT_BYTES ? AMOUNT_WIDTH : SHARE_WIDTH;

		pen_skip(pen, event_width(snapshot, i) - width);
		if (weights.is_one_column)
			pen_skip(pen, width);
		else if (snapshot->columns[i].unit == UNIT_BYTES)
			draw_amount(pen, width, 1, &snapshot->columns[i], measure[i]);
		else if (is_nested && measures_self(ui)) /* it has only a total */
			pen_percentage(pen, STYLE_QUIET, snapshot_share(snapshot, i, measure[i]));
		else
			pen_share(pen, snapshot_share(snapshot, i, measure[i]));
	}
	pen_skip(pen, plan.bar ? 2 : 1);
	pen_bar(pen, is_nested ? STYLE_FAINT : STYLE_BAR, plan.bar, bar);
	if (plan.trend) {
		pen_skip(pen, 1);

		struct pen cell = pen_take(pen, plan.trend);

		if (weights.trend)
			pen_spark(&cell, share >= 1 ? STYLE_TREND : STYLE_FAINT, weights.trend,
				  TREND_BINS);
		else if (!plan.bar)
			pen_bar(&cell, STYLE_BAR, plan.trend, bar);
	}
	pen_skip(pen, 1);
}

void draw_main_process(struct ui *ui, const struct function *function, struct pen row)
{
	struct pen pen = take_origin(ui, &row, false).process;
	uint64_t key = (uintptr_t)function + measures_self(ui);

	if (!pen_room(&pen))
		return;

	struct main_process *process = map_get_pointer(&ui->cache.main_processes, key);

	if (!process) {
		process = xnew(struct main_process);
		*process = main_process_of(ui->snapshot, function, !measures_self(ui));
		map_put_pointer(&ui->cache.main_processes, key, process);
	}

	autofree char *text = main_process_text(process, (size_t)pen_room(&pen));

	pen_text(&pen, process->name ? STYLE_QUIET : STYLE_FAINT, text);
}

void draw_origin(const struct ui *ui, const struct function *function, const char *reason,
		 struct pen *pen)
{
	struct origin_pens pens = take_origin(ui, pen, reason);

	pen_text(&pens.reason, STYLE_ACCENT, reason ?: "");
	pen_text(&pens.library, function->kind == CODE_KERNEL ? STYLE_KERNEL : STYLE_LIBRARY,
		 function->library_label);
	pen_text(&pens.file, STYLE_QUIET, path_basename(function->file ?: ""));
}

char *function_label(const struct function *function, int width)
{
	if (function->kind == CODE_SCRIPT)
		return script_name_shorten(function->name, width);

	/* A group's name may be a query, where "<" and "::" mean something else. */
	return function->is_root ? xstrdup(function->name) : name_shorten(function->name, width);
}

void draw_function_name(const struct function *function, bool inlined, struct pen *pen)
{
	static const enum style styles[] = {[CODE_USER] = STYLE_PLAIN,
					    [CODE_KERNEL] = STYLE_KERNEL,
					    [CODE_JIT] = STYLE_JIT,
					    [CODE_MARK] = STYLE_ACCENT,
					    [CODE_SCRIPT] = STYLE_SCRIPT};
	const char *tag = !inlined ? "" : COLS >= 100 ? " inlined" : " [i]";
	bool is_cut = function->is_root && starts_with(function->name, CUT_PREFIX);
	autofree char *name = function_label(function, pen_room(pen) - text_width(tag));

	pen_searchable(pen, is_cut ? STYLE_WARM : styles[function->kind], name);
	if (text_width(tag) <= pen_room(pen))
		pen_text(pen, STYLE_FAINT, tag);
}

static const char *remedy_for_cut(const struct function *function)
{
	enum stack_status status = cut_parse(function->name);

	return stack_is_cut(status) ? stack_status_remedy(status) : NULL;
}

void describe_function(const struct ui *ui, const struct function *function, struct pen *pen)
{
	const char *remedy = function->is_root ? remedy_for_cut(function) : NULL;
	const struct column *column = ui->snapshot->columns;

	if (remedy) {
		pen_text(pen, STYLE_WARM, remedy);
		return;
	}
	pen_text(pen, STYLE_STRONG, function->signature);

	/* Such a name already has the library's, which leaves room for the advice. */
	if (function->kind == CODE_USER && *function->library &&
	    is_unnamed(function->name, function->library))
		pen_text(pen, STYLE_WARM,
			 ui->snapshot->query.folding.unnamed ? "  no named caller in its file"
							     : "  no symbol: u folds it");
	else if (*function->library_label)
		pen_printf(pen, STYLE_LIBRARY, "  %s", function->library_label);

	autofree char *reason =
		shows_reasons(ui) ? reason_of_function(ui->snapshot, function) : NULL;

	if (reason)
		pen_printf(pen, STYLE_ACCENT, "  %s", reason);
	if (function->self[0])
		pen_printf(pen, STYLE_QUIET, "  self %s",
			   figure_weight(column, function->self[0]).text);
	pen_printf(pen, STYLE_QUIET, "  total %s", figure_weight(column, function->total[0]).text);

	if (function->aliases) {
		autofree char *aliases = text_sanitize(xstrdup(function->aliases));

		pen_printf(pen, STYLE_QUIET, "  also %s", aliases);
	}
	if (function->file)
		pen_printf(pen, STYLE_QUIET, "  %s", function->file);
}
