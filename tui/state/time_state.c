/* Which stretch of time is on screen: the window, pausing, stepping back, and the baseline. */
#include "tui/state/ui.h"

static bool has_time(struct ui *ui)
{
	if (ui->status.is_live || (ui->snapshot && ui->snapshot->facts.duration))
		return true;
	ui_flash(ui, STYLE_WARM, "This profile does not say when its samples were taken");
	return false;
}

static void leave_span(struct ui *ui)
{
	if (ui->filters.query.window.from || ui->filters.query.window.to)
		active_filter_remove(filters_change(ui), ACTIVE_SPAN);
}

void time_pause(struct ui *ui, enum action action)
{
	bool has_span = ui->filters.query.window.from || ui->filters.query.window.to;

	(void)action;
	if (ui->status.finished && !ui->paused) {
		ui_flash(ui, STYLE_WARM, "Nothing more is coming, so there is nothing to pause");
		return;
	}
	ui->paused = !ui->paused;
	ui->until = 0;
	if (ui->paused && ui->snapshot)
		ui->until = has_span ? ui->snapshot->facts.duration : ui->snapshot->to;
	ui_requery(ui);
}

void time_resize(struct ui *ui, enum action action)
{
	static const uint64_t seconds[] = {1, 2, 5, 10, 30, 60, 120, 300, 900, 3600};
	uint64_t shorter = SECOND, longer = 0;

	if (!has_time(ui))
		return;

	uint64_t history =
		ui->snapshot ? ui->snapshot->facts.duration - ui->snapshot->history_from : 0;
	uint64_t now = ui->window ?: history;

	for (size_t i = 0; i < ARRAY_SIZE(seconds); i++) {
		if (seconds[i] * SECOND < now)
			shorter = seconds[i] * SECOND;
		if (seconds[i] * SECOND > now && !longer && ui->window)
			longer = seconds[i] * SECOND;
	}
	if (ui->status.finished && longer >= history)
		longer = 0;
	leave_span(ui);
	ui->window = action == ACTION_SHORTER_WINDOW ? shorter : longer;
	ui_requery(ui);
}

void time_step(struct ui *ui, enum action action)
{
	if (!has_time(ui) || !ui->snapshot)
		return;

	uint64_t first = ui->snapshot->history_from, last = ui->snapshot->facts.duration;
	uint64_t tenth = (ui->window ?: last - first) / 10;
	uint64_t step = MAX(tenth - tenth % SECOND, SECOND);
	uint64_t until = ui->until ?: last;

	leave_span(ui);
	if (action == ACTION_STEP_FORWARD)
		ui->until = until + step < last || (!ui->status.finished && until < last)
				    ? MIN(until + step, last)
				    : 0;
	else if (until > first + step)
		ui->until = until - step;
	else
		ui_flash(ui, STYLE_WARM, "This is the start of the history");
	ui->paused = ui->until && !ui->status.finished;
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
	session_post(ui->session, clear_job, NULL);
	leave_span(ui);
	ui->paused = false;
	ui->until = ui->timeline.cursor = ui->timeline.mark = 0;
	ui_requery(ui);
}

static void compare(struct ui *ui, bool on)
{
	ui->comparing = on;
	if (on || ui->sort == SORT_CHANGE)
		ui->sort = on ? SORT_CHANGE : (enum sort_key)ui->config.sort;
	ui_requery(ui);
}

static void baseline_job(struct profile *profile, void *query)
{
	profile_take_baseline(profile, &((struct query *)query)->window);
}

static void baseline_taken(struct ui *ui, void *query)
{
	query_free(query);
	free(query);
	ui->has_baseline = true;
	compare(ui, true);
	ui_flash(ui, STYLE_PLAIN,
		 "Baseline taken: Δ is how each share has changed since; B turns it off");
}

void time_baseline(struct ui *ui, enum action action)
{
	(void)action;
	if (!ui->snapshot || !ui->snapshot->unfiltered_samples) {
		ui_flash(ui, STYLE_WARM, "There are no samples to take as a baseline");
		return;
	}

	struct query *query = xnew(struct query);

	ui_compose_shown(ui, query);
	ui_post_job(ui, baseline_job, baseline_taken, query);
}

void time_compare(struct ui *ui, enum action action)
{
	(void)action;
	if (ui->has_baseline)
		compare(ui, !ui->comparing);
	else
		ui_flash(ui, STYLE_WARM, "There is no baseline yet: b takes one");
}
