/* Processes, each of which expands into its threads. */
#include "tui/rows/figures.h"
#include "tui/widgets/process_rows.h"

#define ID_WIDTH 8

static void add_threads(struct ui *ui, const struct process_row *process)
{
	for (uint32_t i = 0; i < process->thread_count; i++) {
		const struct thread_row *thread = process->threads[i];
		struct row row = {.key = thread_key(thread),
				  .text = thread_name(thread),
				  .item = thread,
				  .pid = thread->pid,
				  .tid = thread->tid};

		if (thread->selected || !ui->filters.query.comm)
			list_add_child(ui_list(ui), row, i + 1 == process->thread_count);
	}
}

static void build(struct ui *ui, struct list *list)
{
	size_t count;
	struct process_row *processes = process_rows(ui->snapshot, &list->arena, &count);

	for (struct process_row *process = processes; process < processes + count; process++) {
		struct row row = {.key = process->key,
				  .text = process->name,
				  .item = process,
				  .pid = process->pid};

		if (!process->selected && ui->filters.query.comm)
			continue;
		if (process->thread_count == 1)
			list_add(list, row);
		else if (list_add_parent(list, row, count <= 3))
			add_threads(ui, process);
	}
}

/* A weight that is time is also shown as a percentage of one core, as in top. */
static bool shows_load(const struct snapshot *snapshot)
{
	enum event_unit unit = snapshot->columns[0].unit;

	return COLS >= 60 && snapshot_open_time(snapshot, 0) &&
	       (unit == UNIT_CPU_TIME || unit == UNIT_WAIT_TIME);
}

static void draw_heading(struct ui *ui, struct pen *pen)
{
	figures_heading(ui, pen);
	if (shows_load(ui->snapshot))
		pen_right(pen, STYLE_STRONG, SHARE_WIDTH,
			  ui->snapshot->columns[0].unit == UNIT_CPU_TIME ? "CPU" : "WAIT");
	pen_right(pen, STYLE_STRONG, COLS >= 40 ? ID_WIDTH : 0, "PID");
	pen_text(pen, STYLE_STRONG, "    PROCESS");
}

static void draw_row(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct snapshot *snapshot = ui->snapshot;
	const struct process_row *process = row->item;
	bool is_process = !row->depth;
	const struct thread_row *thread = row->item;
	const uint64_t *weight = is_process ? process->weight : thread->weight;
	bool selected = is_process ? process->selected : thread->selected;
	char id[16] = "-";

	/* Shares are of the filtered samples, so a row that is filtered out has none. */
	figures_draw(ui, (struct weights){.total = selected ? weight : NULL}, pen);
	if (shows_load(snapshot))
		pen_share(pen, 100 * column_value(snapshot->columns, weight[0]) /
				       (double)snapshot_open_time(snapshot, 0));
	if (row->pid)
		snprintf(id, sizeof(id), "%u", is_process ? row->pid : row->tid);
	pen_right(pen, STYLE_QUIET, COLS >= 40 ? ID_WIDTH : 0, id);
	pen_skip(pen, 2);
	list_draw_guides(ui_list(ui), row, pen);
	pen_searchable(pen,
		       !selected    ? STYLE_FAINT
		       : is_process ? STYLE_STRONG
				    : STYLE_PLAIN,
		       row->text);
	if (is_process && process->thread_count > 1)
		pen_printf(pen, STYLE_QUIET, "  %u threads", process->thread_count);
}

static void describe(struct ui *ui, const struct row *row, struct pen *pen)
{
	(void)ui;
	pen_text(pen, STYLE_STRONG, row->text);
	pen_printf(pen, STYLE_QUIET, "  Enter shows the functions of this %s",
		   row->depth ? "thread" : "process");
}

static bool act(struct ui *ui, enum action action)
{
	if (action == ACTION_ZOOM)
		filters_zoom_task(ui);
	return action == ACTION_ZOOM;
}

const struct view processes_view = {
	.name = "Processes",
	.filter = FILTER_THREADS,
	.build = build,
	.draw_heading = draw_heading,
	.draw_row = draw_row,
	.describe = describe,
	.act = act,
};
