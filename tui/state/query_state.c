/* What the screen asks of the session, and what it does with the answers. */
#include "tui/rows/outline.h"
#include "tui/state/ui.h"

void ui_requery(struct ui *ui)
{
	ui->must_ask = ui->rows_are_stale = true;
}

/* The help and the messages ask nothing of their own. */
static const struct view *asking_view(const struct ui *ui)
{
	return view_by_id(ui_view_under_pane(ui));
}

/* A span that is chosen on screen stands in for the window. One from the command line has both. */
static bool window_applies(const struct ui *ui)
{
	const struct query *now = &ui->filters.query, *given = ui->options->query;

	return (!now->window.from && !now->window.to) ||
	       (ui->options->window_given && now->window.from == given->window.from &&
		now->window.to == given->window.to);
}

void ui_compose_query(struct ui *ui, struct query *query)
{
	const struct view *view = asking_view(ui);

	query_copy(&ui->filters.query, query);
	query->event = ui->event;
	query->other_events = true;
	query->compare = ui->comparing;
	query->window.length = window_applies(ui) ? ui->window : 0;
	query->window.to = query->window.to ?: ui->until;
	if (view->filter != FILTER_ROWS)
		filters_set_pattern(&query->filter, ui->filters.filter);
	if (view->extend_query)
		view->extend_query(ui, query);
}

void ui_compose_shown(struct ui *ui, struct query *query)
{
	ui_compose_query(ui, query);
	if (ui->snapshot && !ui->status.finished)
		query->window.to = ui->snapshot->to;
}

static void switch_to_awaited_event(struct ui *ui, const struct snapshot *snapshot)
{
	for (uint32_t i = 0; i < snapshot->events.count; i++) {
		bool is_new = ui->events_known && i == ui->events_known;

		if (is_new || (ui->wanted_event &&
			       event_matches(&snapshot->events.items[i], ui->wanted_event))) {
			free(take(ui->wanted_event));
			ui->events_known = 0;
			ui->must_ask |= ui->event != i;
			ui->event = i;
		}
	}
}

void ui_set_snapshot(struct ui *ui, struct snapshot *snapshot)
{
	outline_forget(ui);
	ui->sorted.count = ui->rows.count = 0;
	if (ui->snapshot)
		snapshot_destroy(ui->snapshot);
	ui->snapshot = snapshot;
	ui->rows_are_stale = true;
	ui->asked_at = 0;
	if (snapshot && snapshot->column_count)
		ui->has_baseline |= snapshot_baseline(snapshot) != 0;
	if (snapshot)
		switch_to_awaited_event(ui, snapshot);
}

void ui_post_job(struct ui *ui, profile_job *job, void (*finish)(struct ui *, void *),
		 void *context)
{
	vec_push(&ui->jobs,
		 (struct pending_job){session_post(ui->session, job, context), finish, context});
}

bool ui_finish_jobs(struct ui *ui)
{
	bool any = false;

	while (ui->jobs.count && session_job_done(ui->session, ui->jobs.items[0].ticket)) {
		struct pending_job job = ui->jobs.items[0];

		memmove(ui->jobs.items, ui->jobs.items + 1, --ui->jobs.count * sizeof(job));
		job.finish(ui, job.context);
		any = true;
	}
	return any;
}
