#include "tui/state/ui.h"

bool time_has_span(const struct ui *ui)
{
	return ui->filters.query.window.from || ui->filters.query.window.to;
}

struct time_window time_window_shown(const struct ui *ui)
{
	struct time_window window = time_has_span(ui) ? ui->filters.query.window : ui->time.window;

	window.to = window.to ?: ui->time.window.to;
	return window;
}

bool time_follow_event(struct ui *ui)
{
	struct time_state *time = &ui->time;
	uint64_t length = time->window.length;

	if (!ui->snapshot || ui->query.event >= ui->snapshot->events.count ||
	    ui->snapshot->events.items[ui->query.event].is_gauge == time->is_for_gauge)
		return false;
	time->is_for_gauge = !time->is_for_gauge;
	time->window.length = time->other_length;
	time->other_length = length;
	return time->window.length != length;
}

bool time_compares_levels(const struct ui *ui)
{
	return ui->snapshot && ui->snapshot->comparison.basis == BASIS_LEVELS &&
	       !ui->snapshot->columns[snapshot_baseline(ui->snapshot)].is_other_run;
}

static bool check_has_times(struct ui *ui)
{
	if (ui->status.is_live || (ui->snapshot && ui->snapshot->facts.duration))
		return true;
	ui_flash(ui, STYLE_WARM, "This profile does not say when its samples were taken");
	return false;
}

static void leave_span(struct ui *ui)
{
	if (time_has_span(ui))
		active_filter_remove(filters_change(ui), ACTIVE_SPAN);
}

void time_pause(struct ui *ui, enum action action)
{
	(void)action;
	if (ui->status.finished && !ui->time.paused) {
		ui_flash(ui, STYLE_WARM, "Nothing more is coming, so there is nothing to pause");
		return;
	}
	ui->time.paused = !ui->time.paused;
	ui->time.window.to = 0;
	if (ui->time.paused && ui->snapshot)
		ui->time.window.to =
			time_has_span(ui) ? ui->snapshot->facts.duration : ui->snapshot->to;
	ui_requery(ui);
}

void time_resize(struct ui *ui, enum action action)
{
	static const uint64_t seconds[] = {1, 2, 5, 10, 30, 60, 120, 300, 900, 3600};
	uint64_t shorter = SECOND, longer = 0;

	if (!check_has_times(ui))
		return;
	if (time_compares_levels(ui)) {
		ui_flash(ui, STYLE_WARM,
			 "The baseline is compared with all that is held; B turns it off");
		return;
	}

	uint64_t history =
		ui->snapshot ? ui->snapshot->facts.duration - ui->snapshot->history_from : 0;
	uint64_t length = ui->time.window.length ?: history;

	for (size_t i = 0; i < ARRAY_SIZE(seconds); i++) {
		if (seconds[i] * SECOND < length)
			shorter = seconds[i] * SECOND;
		if (seconds[i] * SECOND > length && !longer && ui->time.window.length)
			longer = seconds[i] * SECOND;
	}
	if (ui->status.finished && longer >= history)
		longer = 0;
	leave_span(ui);
	ui->time.window.length = action == ACTION_SHORTER_WINDOW ? shorter : longer;
	ui_requery(ui);
}

/* Moves the end of the window by a tenth of its length. Stepping past the present resumes. */
void time_step(struct ui *ui, enum action action)
{
	if (!check_has_times(ui) || !ui->snapshot)
		return;

	uint64_t first = ui->snapshot->history_from, last = ui->snapshot->facts.duration;
	uint64_t tenth = (ui->time.window.length ?: last - first) / 10;
	uint64_t step = MAX(tenth - tenth % SECOND, SECOND);
	uint64_t end = ui->time.window.to ?: last;
	bool stays_fixed = end + step < last || (!ui->status.finished && end < last);

	leave_span(ui);
	if (action == ACTION_STEP_FORWARD)
		ui->time.window.to = stays_fixed ? MIN(end + step, last) : 0;
	else if (end > first + step)
		ui->time.window.to = end - step;
	else
		ui_flash(ui, STYLE_WARM, "This is the start of the history");
	ui->time.paused = ui->time.window.to && !ui->status.finished;
	ui_requery(ui);
}

static void clear_job(struct profile *profile, void *context)
{
	(void)context;
	profile_clear(profile);
}

void time_reset(struct ui *ui, enum action action)
{
	(void)action;
	if (ui->status.finished || (ui->options->file && ui->status.bytes_in_all)) {
		ui_flash(ui, STYLE_WARM, "No new samples would come, so these are kept");
		return;
	}
	ui_post_job(ui, (struct profile_job){clear_job}, NULL);
	leave_span(ui);
	ui->time.paused = false;
	ui->time.window.to = 0;
	vec_each(pane, &ui->panes)
		if (pane->view->samples_cleared)
			pane->view->samples_cleared(ui);
	ui_requery(ui);
}

static void compare(struct ui *ui, bool on)
{
	ui->query.comparing = on;
	if (on || ui->sort == SORT_CHANGE)
		ui->sort = on ? SORT_CHANGE : (enum sort_key)ui->config.sort;
	ui_requery(ui);
}

struct baseline_request {
	struct time_window window;
	uint64_t gauges_to;
};

static void baseline_job(struct profile *profile, void *context)
{
	const struct baseline_request *request = context;

	profile_take_baseline(profile, &request->window, request->gauges_to);
}

static void baseline_taken(struct ui *ui, void *request)
{
	free(request);
	ui->query.has_baseline = true;
	compare(ui, true);
	ui_flash(ui, STYLE_PLAIN, "Baseline taken: Δ is how %s since; B turns it off",
		 ui->time.is_for_gauge	       ? "much more is held"
		 : ui->filters.query.by_amount ? "each rate has changed"
					       : "each share has changed");
}

void time_baseline(struct ui *ui, enum action action)
{
	(void)action;
	if (!ui->snapshot ||
	    !(ui->snapshot->unfiltered_samples || snapshot_is_gauge(ui->snapshot))) {
		ui_flash(ui, STYLE_WARM, "There are no samples to take as a baseline");
		return;
	}

	struct baseline_request *request = xnew(struct baseline_request);
	cleanup(query_free) struct query shown = {0};

	/* A gauge has had releases since the screen was drawn, so it needs later charges too. */
	ui_compose_shown(ui, &shown);
	*request = (struct baseline_request){shown.window, time_window_shown(ui).to};
	ui_post_job(ui, (struct profile_job){baseline_job, request}, baseline_taken);
}

void time_compare(struct ui *ui, enum action action)
{
	(void)action;
	if (ui->query.has_baseline)
		compare(ui, !ui->query.comparing);
	else
		ui_flash(ui, STYLE_WARM, "There is no baseline yet: b takes one");
}
