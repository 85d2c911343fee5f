#include "tui/state/ui.h"

void ui_init(struct ui *ui, const struct pane *views)
{
	const struct screen_options *options = ui->options;
	const struct config *config = &ui->config;
	struct query *query = &ui->filters.query;
	bool is_finite = options->file || options->command_output;

	for (; views->view; views++) {
		vec_push(&ui->panes, *views);
		vec_last(&ui->panes).state = xcalloc(1, views->view->state_size);
	}
	ui->tab = &ui->panes.items[config->view];
	query_copy(options->query, query);
	ui->saves_no_cmdline = query->no_cmdline;
	if (query->folding.frames == FRAMES_DEFAULT)
		filters_set_frames(&ui->filters, (enum frames_mode)(FRAMES_ALL + config->frames));
	query->folding.own_code |= config->own_code;
	query->folding.no_kernel |= !config->kernel;
	query->folding.unnamed |= config->fold_unnamed;
	query->folding.collapse_recursion |= config->collapse_recursion;
	ui->time.window.length =
		options->window_given || is_finite ? query->window.length : config->window;
	ui->time.other_length = query->window.length;
	ui->query.event = query->event;
	ui->query.has_wakers = query->wakers;
	ui->query.comparing = query->compare;
	filters_set_pattern(&ui->query.wanted_event, options->event);
	ui->sort = query->compare ? SORT_CHANGE : (enum sort_key)config->sort;
	ui_requery(ui);
}

void ui_free(struct ui *ui)
{
	if (ui->overlay)
		ui->overlay->view->close(ui);
	ui_set_snapshot(ui, NULL);
	vec_each(pane, &ui->panes) {
		list_free(&pane->list);
		if (pane->view->free_state)
			pane->view->free_state(pane->state);
		free(pane->state);
	}
	vec_free(&ui->panes);
	filters_free(&ui->filters);
	vec_each(step, &ui->undo)
		filters_free(&step->filters);
	vec_free(&ui->undo);
	vec_free(&ui->query.jobs);
	free(ui->query.wanted_event);
	vec_free(&ui->hotspots);
	pattern_destroy(ui->search);
	dialog_destroy(ui->dialog);
	transcript_free(&ui->messages.output);
	free(ui->messages.flash);
}

struct pane *ui_pane(const struct ui *ui)
{
	return ui->pager ?: ui_base_pane(ui);
}

struct pane *ui_base_pane(const struct ui *ui)
{
	const struct view *zoomed = ui->filters.query.through ? ui->tab->view->when_zoomed : NULL;

	return ui->overlay ?: zoomed ? ui_pane_of(ui, zoomed) : ui->tab;
}

struct pane *ui_pane_of(const struct ui *ui, const struct view *view)
{
	struct pane *pane = ui->panes.items;

	while (pane->view != view)
		pane++;
	return pane;
}

struct pane *ui_pane_opened_by(const struct ui *ui, enum action action)
{
	struct pane *pane = ui->panes.items;

	while (pane->action != action)
		pane++;
	return pane;
}

const struct row *ui_selected(const struct ui *ui)
{
	const struct list *list = ui_list(ui);

	return list->cursor < list->rows.count ? &list->rows.items[list->cursor] : NULL;
}

const struct function *ui_selected_frame(struct ui *ui)
{
	const struct row *row = ui_selected(ui);

	if (row && row->function && !row->function->is_root)
		return row->function;
	ui_flash(ui, STYLE_WARM, "Select a function first");
	return NULL;
}

void ui_select(struct ui *ui, size_t position)
{
	struct list *list = ui_list(ui);

	if (!list->rows.count)
		return;
	list->cursor = MIN(position, list->rows.count - 1);
	list->selected = list->rows.items[list->cursor].key;
	ui->carried.function = 0;
}

void ui_select_key(struct ui *ui, uint64_t key)
{
	ui_list(ui)->selected = key;
	ui->carried.function = 0;
	ui->rows_are_stale = true;
}

static void select_function(struct list *list, const struct function *function)
{
	vec_each(row, &list->rows) {
		if (row->function == function) {
			list->selected = row->key;
			return;
		}
	}
}

/* If only other events have samples, the view stays empty and explains why this one has none. */
static bool has_something_to_show(const struct view *view, const struct snapshot *snapshot)
{
	return snapshot && (snapshot->columns[0].samples || snapshot_baseline(snapshot) ||
			    (view->filter == FILTER_THREADS && snapshot->unfiltered_samples) ||
			    (view->flags & VIEW_PROCESS_COLUMNS && snapshot->processes.count) ||
			    view->flags & VIEW_SHOWS_HISTORY);
}

void ui_update_rows(struct ui *ui)
{
	if (!ui->rows_are_stale)
		return;

	const struct view *view = ui_view(ui);
	struct list *list = ui_list(ui);
	function_id id = ui->pager || !ui->snapshot ? 0 : ui->carried.function;
	const struct function *carried = id ? snapshot_find(ui->snapshot, id) : NULL;

	list_clear_rows(list);
	if (carried && view->reveal)
		list->selected = view->reveal(ui, carried, ui->carried.key);
	if (ui->pager || has_something_to_show(view, ui->snapshot))
		view->build(ui, list);
	if (carried && !view->reveal)
		select_function(list, carried);
	list->unfolding = UNFOLD_NOTHING;
	list_find_selection(list);
	ui->rows_are_stale = false;
}

struct dialog *ui_open_dialog(struct ui *ui, const struct prompt *prompt, const char *text)
{
	dialog_destroy(ui->dialog);
	ui->prompt = prompt;
	ui->dialog = dialog_create(&prompt->kind, text);
	return ui->dialog;
}

struct pen ui_pen(const struct ui *ui, int y)
{
	return (struct pen){.theme = &ui->theme, .y = y, .limit = COLS, .search = ui->search};
}

void ui_add_hotspot(struct ui *ui, const struct pen *pen, int from, enum action action)
{
	vec_push(&ui->hotspots, (struct hotspot){pen->y, from, pen->x, action});
}
