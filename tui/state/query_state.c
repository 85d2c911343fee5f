#include "core/profile/query/branch.h"
#include "symbols/elf/name_label.h"
#include "tui/state/ui.h"

void ui_requery(struct ui *ui)
{
	ui->query.changed = ui->rows_are_stale = true;
}

void ui_compose_query(struct ui *ui, struct query *query)
{
	const struct view *view = ui_base_pane(ui)->view;

	time_follow_event(ui);
	query_copy(&ui->filters.query, query);
	query->event = ui->query.event;
	query->through = filters_zoomed_function(ui);
	query->other_events = true;
	query->no_cmdline = false;
	query->label = LABEL_KEY_CAPTURE;
	query->compare = ui->query.comparing;
	query->window = time_window_shown(ui);
	query->folding.frames = filters_frames(&ui->filters);
	query->folding.by_line |= !!(view->flags & VIEW_BY_LINE);
	query->wait_style = view->flags & VIEW_WAKERS_IN_STACKS ? WAITS_IN_TREE : WAITS_IN_LIST;
	query->thread_weights = view->flags & (VIEW_MAIN_PROCESS | VIEW_PROCESS_COLUMNS);
	if (view->filter != FILTER_ROWS)
		filters_set_pattern(&query->filter, ui->filters.filter);
	if (view->extend_query)
		view->extend_query(ui, query);
}

bool ui_is_sampling(const struct ui *ui)
{
	return ui->status.is_live && !ui->status.finished;
}

void ui_add_event(struct ui *ui, const char *event)
{
	live_add_events(session_live(ui->session), event);
	ui->query.events_known = ui->snapshot->events.count;
	ui->query.adds_waits = false;
	if (ui->time.paused)
		time_pause(ui, ACTION_PAUSE);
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
		bool is_new = ui->query.events_known && i == ui->query.events_known;

		if (is_new || (ui->query.wanted_event &&
			       event_matches(&snapshot->events.items[i], ui->query.wanted_event))) {
			free(take(ui->query.wanted_event));
			ui->query.events_known = 0;
			ui->query.changed |= ui->query.event != i;
			ui->query.event = i;
		}
	}
}

/* When a perf map arrives, the row of unnamed JIT code empties into the functions that it names. */
static void follow_late_names(struct ui *ui, const struct snapshot *next)
{
	const struct row *row = ui_list(ui)->selected ? ui_selected(ui) : NULL;
	const struct function *selected = row ? row->function : NULL, *hottest = NULL;

	if (!selected || selected->kind != CODE_JIT ||
	    !same_text(selected->name, selected->library))
		return;

	const struct function *left = snapshot_find(next, selected->id);

	if (left && left->self[0] >= selected->self[0] / 2)
		return;
	vec_each(function, &next->functions)
		if (function->kind == CODE_JIT &&
		    (!hottest || function->self[0] > hottest->self[0]) &&
		    !snapshot_find(ui->snapshot, function->id))
			hottest = function;
	if (hottest)
		ui->carried = (typeof(ui->carried)){hottest->id};
}

static bool differ_only_in_label(const struct function *a, const struct function *b)
{
	size_t length = length_without_label(a->name);

	return length == length_without_label(b->name) && strncmp(a->name, b->name, length) == 0 &&
	       same_text(a->library, b->library);
}

/* DWARF may add, change or remove a label. The namesake that gained the row's weight is the one. */
static void follow_new_label(struct ui *ui, const struct snapshot *next)
{
	const struct row *row = ui_list(ui)->selected ? ui_selected(ui) : NULL;
	const struct function *selected = row ? row->function : NULL;
	uint64_t least_error = UINT64_MAX;

	if (!selected || selected->kind != CODE_USER || snapshot_find(next, selected->id))
		return;
	vec_each(function, &next->functions) {
		if (!differ_only_in_label(selected, function))
			continue;

		const struct function *before = snapshot_find(ui->snapshot, function->id);
		uint64_t had = before ? before->total[0] : 0, wanted = selected->total[0];
		uint64_t gain = function->total[0] - MIN(had, function->total[0]);
		uint64_t error = MAX(gain, wanted) - MIN(gain, wanted);

		if (gain > wanted / 2 && error < least_error) {
			least_error = error;
			ui->carried = (typeof(ui->carried)){function->id};
		}
	}
}

void ui_set_snapshot(struct ui *ui, struct snapshot *snapshot)
{
	if (snapshot && ui->snapshot) {
		follow_late_names(ui, snapshot);
		follow_new_label(ui, snapshot);
	}
	vec_each(pane, &ui->panes)
		list_clear_rows(&pane->list);
	map_each(slot, &ui->cache.branches)
		branch_destroy(slot->pointer);
	map_free(&ui->cache.branches);
	map_each(slot, &ui->cache.main_processes)
		free(slot->pointer);
	map_free(&ui->cache.main_processes);
	vec_free(&ui->cache.sorted);
	snapshot_destroy(ui->snapshot);
	ui->snapshot = snapshot;
	ui->rows_are_stale = true;
	ui->query.awaiting = false;
	if (snapshot && snapshot->column_count)
		ui->query.has_baseline |= snapshot_baseline(snapshot) != 0;
	if (snapshot)
		switch_to_awaited_event(ui, snapshot);
	ui->query.changed |= time_follow_event(ui);
}

void ui_post_job(struct ui *ui, struct profile_job job, void (*finish)(struct ui *, void *))
{
	struct pending_job *pending = xnew(struct pending_job);

	*pending = (struct pending_job){job, finish};
	vec_push(&ui->query.jobs, pending);
	session_post(ui->session, &pending->job);
}

bool ui_finish_jobs(struct ui *ui)
{
	autovec typeof(ui->query.jobs) jobs = ui->query.jobs;
	bool any = false;

	/* A job that is blocked on its output does not delay the later ones. */
	ui->query.jobs = (typeof(jobs)){0};
	vec_each(pending, &jobs) {
		if (!(*pending)->job.done) {
			vec_push(&ui->query.jobs, *pending);
			continue;
		}
		if ((*pending)->finish)
			(*pending)->finish(ui, (*pending)->job.context);
		free(*pending);
		any = true;
	}
	return any;
}

char *explain_silence(struct ui *ui, const char *event)
{
	struct live *live = session_live(ui->session);

	return live ? text_sanitize_lines(live_explain_silence(live, event))
		    : xstrdup("The file has no samples of this event.");
}
