#include "tui/header.h"

#include "tui/commands/actions.h"
#include "tui/hints.h"
#include "tui/rows/figures.h"
#include "tui/rows/usage_meters.h"
#include "tui/widgets/process_rows.h"

#define GAP 3
#define BADGE_MARGINS 4

/* Omits an item that does not fit completely. */
printf_like(3, 4) static void add_item(struct pen *pen, enum style style, const char *format, ...)
{
	autofree char *text = FORMATTED(format);

	if (text_width(text) > pen_room(pen))
		return;
	pen_text(pen, style, text);
	pen_skip(pen, COLS >= 100 ? GAP : GAP - 1);
}

static void describe_target(const struct ui *ui, struct buffer *text)
{
	cleanup(map_free) struct map seen = {0};
	const char *file = ui->options->file;

	if (ui->status.is_live)
		buffer_add_text(text, ui->status.live.target);
	else
		buffer_add_text(text, same_text(file, "-") ? "standard input"
							   : path_basename(file ?: ""));
	for (size_t i = 0; ui->snapshot && i < ui->snapshot->threads.count; i++)
		map_put(&seen, ui->snapshot->threads.items[i].pid, 1);

	size_t count = MAX(seen.count, ui->snapshot ? ui->snapshot->usage.resident.processes : 0);

	if (count > 1 && COLS >= 100)
		buffer_printf(text, ", %zu processes", count);
	text->size = strlen(text_sanitize(text->data));
}

static void describe_shown_event(const struct ui *ui, struct buffer *text)
{
	const struct event_info *event = &ui->snapshot->columns[0].event;

	buffer_add_text(text, event->name ?: "");
	if (event->frequency)
		buffer_printf(text, " %u Hz", event->frequency);
	if (ui->snapshot->events.count > 1)
		buffer_printf(text, " +%zu", ui->snapshot->events.count - 1);
	if (ui->status.is_live && ui->status.live.slowdown > 1)
		buffer_printf(text, "%s sampled 1 in %u",
			      ui->snapshot->events.count > 1 ? ", one" : "",
			      ui->status.live.slowdown);
}

static void describe_time(const struct ui *ui, struct buffer *text)
{
	const struct snapshot *snapshot = ui->snapshot;

	if (!snapshot->facts.duration && !ui->status.is_live)
		return;
	if (time_has_span(ui) || ui->time.window.to)
		buffer_printf(text, "%.1f-%.1f s", to_seconds(snapshot->from),
			      to_seconds(snapshot->to));
	else if (ui->time.window.length && !time_compares_levels(ui))
		buffer_printf(text, "last %g s", to_seconds(ui->time.window.length));
	else
		buffer_printf(text, "all %.1f s", to_seconds(snapshot_open_time(snapshot, 0)));
	if (snapshot->columns->event.opened &&
	    snapshot->columns->from == snapshot->columns->event.opened)
		buffer_printf(text, ", added at %.1f s", to_seconds(snapshot->columns->from));
}

static void describe_state(const struct ui *ui, struct buffer *text)
{
	const struct session_status *status = &ui->status;

	if (ui->time.paused)
		buffer_add_text(text, "paused");
	else if (status->failure)
		buffer_add_text(text, "failed");
	else if (status->is_live && status->live.command_ended)
		buffer_printf(text, "exited with status %d", status->live.command_status);
	else if (status->is_live && status->finished)
		buffer_add_text(text, status->live.targets_exited ? "target exited" : "finished");
	else if (!status->is_live && !status->finished && status->bytes_in_all)
		buffer_printf(text, "loading %.0f%%",
			      100.0 * (double)status->bytes_read / (double)status->bytes_in_all);
	else if (!status->is_live && !status->finished)
		buffer_printf(text, "read %s", figure_bytes(status->bytes_read).text);
}

/* Our cost is measured, the target's estimated. A narrow screen shows that only if high. */
static void draw_costs(double own, double target, struct pen *pen)
{
	bool is_high = target > HIGH_TARGET_COST;
	autobuffer struct buffer text = {0};

	buffer_printf(&text, "own cost %.1f%%", own);
	if (target >= 0 && (COLS >= 80 || is_high))
		buffer_printf(&text, ", %starget %s%.0f%%", COLS >= 110 ? "cost to " : "",
			      target < 1 ? "<" : "~", MAX(target, 1));
	buffer_add_text(&text, " ");

	struct pen end = pen_take_end(pen, (int)text.size + 1);

	pen_right(&end, own >= 10 || is_high ? STYLE_WARM : STYLE_QUIET, pen_room(&end), text.data);
}

static void draw_state(struct ui *ui, double own_cost, struct pen *pen)
{
	autobuffer struct buffer state = {0};

	describe_state(ui, &state);
	if (state.size) {
		struct pen end = pen_take_end(pen, MIN((int)state.size + 2, COLS / 2));

		pen_printf(&end, STYLE_ALERT, " %s ", state.data);
		pen_take_end(pen, 1);
	}
	if (ui->status.is_live && !ui->status.finished && own_cost >= 0 && COLS >= 70)
		draw_costs(own_cost, ui->status.live.target_cost, pen);
}

static void draw_title(struct ui *ui, double own_cost, struct pen *pen)
{
	autobuffer struct buffer target = {0}, event = {0}, time = {0};

	draw_state(ui, own_cost, pen);
	if (COLS >= 40)
		pen_text(pen, STYLE_BRAND, " stacktop ");
	pen_skip(pen, 1);
	describe_target(ui, &target);
	if (ui->snapshot) {
		describe_shown_event(ui, &event);
		describe_time(ui, &time);
	}

	int rest = (int)(event.size + time.size) + 2 * GAP;
	struct pen name =
		pen_take(pen, MIN(text_width(target.data), MAX(pen_room(pen) - rest, 12)));

	pen_text(&name, STYLE_STRONG, target.data);
	pen_skip(pen, COLS >= 100 ? GAP : GAP - 1);

	int from = pen->x;

	add_item(pen, STYLE_ACCENT, "%s", buffer_text(&event));
	ui_add_hotspot(ui, pen, from, ACTION_PICK_EVENT);
	add_item(pen, STYLE_PLAIN, "%s", buffer_text(&time));
}

static void draw_level(const struct snapshot *snapshot, struct pen *pen)
{
	const struct column *column = snapshot->columns;
	const uint64_t *losses = snapshot->facts.losses;
	bool has_room = COLS >= (losses[LOSS_KERNEL] || losses[LOSS_QUEUE] ? 120 : 70);
	autobuffer struct buffer words = {0};

	describe_level(snapshot, 0, &words);
	pen_printf(pen, STYLE_STRONG, "%s %s ", figure_weight(column, column->weight).text,
		   has_room ? words.data : "held");
	if (snapshot_compares_amounts(snapshot))
		pen_printf(pen, STYLE_WARM, "(%s) ",
			   figure_growth(snapshot, snapshot_total_change(snapshot)).text);
}

static void draw_load(const struct snapshot *snapshot, struct pen *pen)
{
	const struct column *column = snapshot->columns;
	double seconds = to_seconds(snapshot_open_time(snapshot, 0));
	double rate = seconds > 0 ? column_value(column, column->weight) / seconds : 0;

	if (snapshot_is_gauge(snapshot)) {
		draw_level(snapshot, pen);
		if (seconds <= 0 || (COLS < 100 && is_part_of_level(snapshot, 0))) {
			pen_skip(pen, 1);
			return;
		}
	} else if (seconds <= 0) {
		if (column->weight != column->samples || column->event.is_uncounted)
			add_item(pen, STYLE_STRONG, "%s",
				 figure_weight(column, column->weight).text);
		return;
	} else if (column->unit == UNIT_CPU_TIME || column->unit == UNIT_WAIT_TIME) {
		pen_printf(pen, STYLE_STRONG, "%.*f %s ", rate < 0.0995 * (double)SECOND ? 3 : 2,
			   rate / (double)SECOND,
			   column->unit == UNIT_CPU_TIME ? "cores" : "threads");
	} else {
		pen_printf(pen, STYLE_STRONG, "%s ", figure_rate(column->unit, rate).text);
	}

	/* The resident size needs the sparkline's room. */
	int cols = COLS - (snapshot->usage.resident.peak ? 20 : 0);
	int merged = cols >= 120 ? 1 : 2;
	float bins[ACTIVITY_BINS] = {0};

	for (int i = 0; i < ACTIVITY_BINS; i++)
		bins[i / merged] += snapshot->activity[i];
	if (cols >= 70) {
		pen_spark(pen, STYLE_BAR, bins, ACTIVITY_BINS / merged);
		pen_skip(pen, 1);
	}
	pen_skip(pen, COLS >= 70);
}

/* A share that would round to zero is shown as "<0.1%" or "<1%". */
static void add_share(struct buffer *text, double share, int decimals, const char *status)
{
	double least = decimals ? 0.1 : 1;

	if (share > 0)
		buffer_printf(text, ", %s%.*f%% %s", share < least ? "<" : "", decimals,
			      MAX(share, least), status);
}

static void draw_stack_quality(const struct snapshot *snapshot, struct pen *pen)
{
	const uint64_t *parts = snapshot_status_parts(snapshot);
	uint64_t all = 0, whole = parts[STACK_WHOLE], joined = parts[STACK_JOINED];

	for (enum stack_status status = 0; status < STACK_STATUS_COUNT; status++)
		all += parts[status];
	if (!all)
		return;

	autobuffer struct buffer text = {0};
	double scale = 100.0 / (double)all, cut = (double)(all - whole - joined) * scale;
	int decimals = COLS >= 100;

	if (COLS >= 100 || whole == all)
		buffer_add_text(&text, "stacks ");
	if (whole == all)
		buffer_add_text(&text, "100% whole");
	else
		buffer_printf(&text, "%.*f%% whole", decimals,
			      MIN((double)whole * scale, decimals ? 99.9 : 99));
	add_share(&text, (double)joined * scale, decimals, "joined");
	add_share(&text, cut, decimals, "cut");
	add_item(pen, cut >= 5 ? STYLE_WARM : STYLE_QUIET, "%s", text.data);
}

/* The share of a script's samples that have its frames, unless all do. Messages says why. */
static void draw_script_coverage(struct ui *ui, struct pen *pen)
{
	const struct script_coverage *scripts = snapshot_script_parts(ui->snapshot);
	uint64_t all = script_samples(scripts), missing = script_samples_missing(scripts);
	int from = pen->x, decimals = COLS >= 100;

	if (ui->options->no_scripts)
		add_item(pen, STYLE_QUIET, "native frames");
	if (!missing)
		return;

	double share = percent_of(all - missing, all);

	add_item(pen, share <= 95 ? STYLE_WARM : STYLE_QUIET, "script frames %.*f%%%s", decimals,
		 MIN(share, decimals ? 99.9 : 99), COLS >= 120 ? " (m says why)" : "");
	ui_add_hotspot(ui, pen, from, ACTION_MESSAGES);
}

static void draw_missed_time(struct ui *ui, struct pen *pen)
{
	double missed = cpu_time_missed(&ui->snapshot->facts.cpu_time);
	const struct event_info *shown = &ui->snapshot->columns[0].event;
	int from = pen->x;

	/* Waits are timed by their switches, whatever a timer beside them has missed. */
	if (missed <= 0 || (shown->unit == UNIT_WAIT_TIME && !shown->frequency))
		return;
	add_item(pen, STYLE_WARM, "%.0f%% %snot sampled", missed,
		 COLS >= 120 ? "of CPU time " : "");
	ui_add_hotspot(ui, pen, from, ACTION_MESSAGES);
}

static void draw_sample_count(const struct snapshot *snapshot, struct pen *pen)
{
	uint64_t samples = snapshot->columns->samples;

	if (samples == snapshot->unfiltered_samples)
		add_item(pen, STYLE_PLAIN, "%s sample%s", figure_count(samples).text,
			 plural(samples));
	else
		add_item(pen, STYLE_PLAIN, "%s of %s samples", figure_count(samples).text,
			 figure_count(snapshot->unfiltered_samples).text);
}

static void draw_comparison(const struct snapshot *snapshot, struct pen *pen)
{
	const struct comparison *comparison = &snapshot->comparison;
	struct change total = snapshot_total_change(snapshot);
	autobuffer struct buffer change = {0};

	pen_printf(pen, STYLE_ACCENT, " Δ %s  ", basis_name(comparison->basis));
	if (comparison->basis == BASIS_NONE) {
		add_item(pen, STYLE_WARM, "%s and %s have no amounts in common",
			 snapshot->columns[snapshot_baseline(snapshot)].event.name,
			 snapshot->columns->event.name);
		return;
	}
	describe_change(snapshot, total, &change);
	pen_text(pen, STYLE_STRONG, change.data);
	pen_skip(pen, GAP);
	if (snapshot_judges_noise(snapshot) && isnan(total.noise))
		add_item(pen, STYLE_QUIET, "noise unknown");
	else if (snapshot_judges_noise(snapshot) &&
		 comparison->before.error.variance + comparison->now.error.variance > 0)
		add_item(pen, STYLE_QUIET, "~ marks noise");
	add_item(pen, STYLE_QUIET, "%s", basis_reason_text(comparison->reason));
}

/* A level's growth is beside it among the totals. */
static bool has_comparison_line(const struct snapshot *snapshot)
{
	if (!snapshot || !snapshot_baseline(snapshot))
		return false;
	return snapshot->query.by_amount || snapshot->comparison.basis == BASIS_TOTALS ||
	       snapshot->comparison.basis == BASIS_RATES;
}

static void draw_totals(struct ui *ui, struct pen *pen)
{
	const struct snapshot *snapshot = ui->snapshot;
	const uint64_t *losses = snapshot->facts.losses;
	uint64_t lost = losses[LOSS_KERNEL] + losses[LOSS_QUEUE];

	pen_skip(pen, 1);
	draw_load(snapshot, pen);
	if (!snapshot->columns->event.is_uncounted)
		draw_sample_count(snapshot, pen);

	/* Draw losses first, so that a narrow screen does not omit them. */
	if (lost)
		add_item(pen, STYLE_HOT, "%s lost", figure_count(lost).text);
	if (losses[LOSS_THROTTLED])
		add_item(pen, STYLE_HOT, "%s throttled", figure_count(losses[LOSS_THROTTLED]).text);
	draw_missed_time(ui, pen);
	draw_script_coverage(ui, pen);

	/* That every stack is whole matters less than the size. */
	bool are_whole = snapshot->statuses[STACK_WHOLE] == snapshot->columns->samples;

	if (!are_whole)
		draw_stack_quality(snapshot, pen);
	draw_resident_size(&snapshot->usage.resident, pen);
	if (are_whole)
		draw_stack_quality(snapshot, pen);
	if (!lost)
		add_item(pen, STYLE_QUIET, "0 lost");
}

/* The filters follow the totals if all fit, or else start a new line. The pen ends on the last. */
static void draw_filters(struct ui *ui, struct pen *pen, int last_y)
{
	char *labels[ACTIVE_FILTER_COUNT];
	int width = -1;

	for (enum active_filter filter = 0; filter < ACTIVE_FILTER_COUNT; filter++) {
		labels[filter] = active_filter_label(ui, filter);
		width += labels[filter] ? text_width(labels[filter]) + BADGE_MARGINS + 1 : 0;
	}
	if (width > pen_room(pen))
		pen_skip(pen, COLS);
	for (enum active_filter filter = 0; filter < ACTIVE_FILTER_COUNT; filter++) {
		autofree char *label = labels[filter];

		if (!label)
			continue;
		if (text_width(label) + BADGE_MARGINS > pen_room(pen) && pen->y < last_y) {
			*pen = ui_pen(ui, pen->y + 1);
			pen_skip(pen, 1);
		}

		int from = pen->x;

		pen_printf(pen, STYLE_BADGE, " %s ✕ ", label);
		vec_push(&ui->hotspots,
			 (struct hotspot){pen->y, from, pen->x, ACTION_NONE, filter});
		pen_skip(pen, 1);
	}
}

static void draw_unread(struct ui *ui, struct pen *pen)
{
	const struct message_log *log = &ui->messages;
	size_t notices = log->notices_announced - MIN(log->notices_read, log->notices_announced);
	autofree char *text = NULL;

	if (notices)
		text = xasprintf("%zu new", notices);
	else if (log->output.count > log->output_read)
		text = xstrdup("output");
	if (!text || pen_room(pen) < text_width(text) + 2)
		return;
	pen_skip(pen, pen_room(pen) - text_width(text) - 3);

	int from = pen->x;

	pen_text(pen, STYLE_KEY, "m ");
	pen_text(pen, notices ? STYLE_WARM : STYLE_QUIET, text);
	ui_add_hotspot(ui, pen, from, ACTION_MESSAGES);
}

/* With their full names, the tabs would leave no room for the count of unread messages. */
static const char *tab_name(const struct pane *pane)
{
	return COLS >= 72 && COLS < 94 && pane->short_name ? pane->short_name : pane->view->name;
}

/* Narrow tabs share their margins, so that none moves when another becomes the current one. */
static void draw_tabs(struct ui *ui, struct pen *pen)
{
	for (const struct pane *pane = ui->panes.items; pane->tab; pane++) {
		struct figure key = key_label(action_info(pane->action)->keys[0]);
		struct pen tab = *pen;

		if (pane == ui->tab && !ui->pager) {
			tab.backdrop = STYLE_SELECTED;
			pen_printf(&tab, STYLE_STRONG, " %s %s ", key.text, tab_name(pane));
		} else {
			pen_skip(&tab, 1);
			pen_printf(&tab, STYLE_KEY, "%s ", key.text);
			if (COLS >= 72)
				pen_printf(&tab, STYLE_QUIET, "%s ", tab_name(pane));
		}
		ui_add_hotspot(ui, &tab, pen->x, pane->action);
		pen->x = tab.x - (COLS < 100);
	}
	pen_skip(pen, 1);
	draw_unread(ui, pen);
}

int header_draw(struct ui *ui, double own_cost)
{
	struct pen pen = ui_pen(ui, 0);

	draw_title(ui, own_cost, &pen);
	if (LINES >= 16 && ui->snapshot && ui->snapshot->usage.memory_total) {
		pen = ui_pen(ui, 1);
		draw_machine_meter(&ui->snapshot->usage, &pen);
	}
	if (LINES >= 14 && has_comparison_line(ui->snapshot)) {
		pen = ui_pen(ui, pen.y + 1);
		draw_comparison(ui->snapshot, &pen);
	}
	if (LINES >= 10) {
		pen = ui_pen(ui, pen.y + 1);
		if (ui->snapshot)
			draw_totals(ui, &pen);
	}
	draw_filters(ui, &pen, MAX(LINES / 4, 1));
	pen.y = hints_draw(ui, pen.y + 1) - 1;
	if (LINES >= 8) {
		pen = ui_pen(ui, pen.y + 1);
		draw_tabs(ui, &pen);
	}
	return pen.y + 1;
}
