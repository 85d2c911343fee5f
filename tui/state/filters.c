#include "tui/state/ui.h"

#define UNDO_STEPS_MAX 256

void filters_free(struct filters *filters)
{
	query_free(&filters->query);
	free(filters->filter);
	free(filters->zoom_name);
	vec_free(&filters->zoom_path);
}

static void filters_copy(const struct filters *filters, struct filters *copy)
{
	*copy = (struct filters){0};
	query_copy(&filters->query, &copy->query);
	filters_set_pattern(&copy->filter, filters->filter);
	filters_set_pattern(&copy->zoom_name, filters->zoom_name);
	vec_each(id, &filters->zoom_path)
		vec_push(&copy->zoom_path, *id);
}

struct filters *filters_change(struct ui *ui)
{
	struct undo_step step = {.view = ui_view_id(ui), .selected = ui_list(ui)->selected};

	if (ui->undo.count == UNDO_STEPS_MAX) {
		filters_free(&ui->undo.items[0].filters);
		memmove(ui->undo.items, ui->undo.items + 1, --ui->undo.count * sizeof(step));
	}
	filters_copy(&ui->filters, &step.filters);
	vec_push(&ui->undo, step);
	ui_requery(ui);
	return &ui->filters;
}

void filters_show_functions(struct ui *ui)
{
	vec_last(&ui->undo).left_view = ui->tab != VIEW_FUNCTIONS;
	ui->tab = VIEW_FUNCTIONS;
	ui_list(ui)->selected = 0;
}

void filters_set_pattern(char **pattern, const char *text)
{
	free(*pattern);
	*pattern = text && *text ? xstrdup(text) : NULL;
}

void filters_set_exact(char **pattern, const char *text)
{
	free(*pattern);
	*pattern = text ? pattern_exact(text) : NULL;
}

void filters_set_task(struct filters *filters, uint32_t pid, uint32_t tid)
{
	filters->query.pids.count = filters->query.tids.count = 0;
	if (tid)
		vec_push(&filters->query.tids, tid);
	else if (pid)
		vec_push(&filters->query.pids, pid);
}

void filters_zoom_task(struct ui *ui)
{
	const struct row *row = ui_selected(ui);

	if (!row)
		return;
	list_select(ui, ui_list(ui)->cursor);

	struct filters *filters = filters_change(ui);

	filters_set_task(filters, row->pid, row->tid);
	if (!row->pid && !row->tid)
		filters_set_exact(&filters->query.comm, row->text);
	filters_show_functions(ui);
}

void filters_zoom(struct ui *ui, enum action action)
{
	const struct row *row = ui_selected(ui);

	(void)action;
	if (!row || !row->function || row->function == ui->snapshot->functions.items)
		return;
	if (row->function->id == ui->filters.query.through && !ui->filters.zoom_path.count)
		return;
	list_select(ui, ui_list(ui)->cursor);

	struct filters *filters = filters_change(ui);

	filters->query.through = row->function->id;
	filters->zoom_path.count = 0;
	filters_set_pattern(&filters->zoom_name, row->function->name);

	/* The filter was the way to find the function, and would now hide its callers. */
	filters_set_pattern(&filters->filter, NULL);
	if (ui->tab != VIEW_TREE && ui->tab != VIEW_FLAME)
		filters_show_functions(ui);
	ui_list(ui)->selected = 0;
}

/* What came from the command line has no step to undo, but must be removable too. */
static void remove_first_filter(struct ui *ui)
{
	for (enum active_filter filter = 0; filter < ACTIVE_FILTER_COUNT; filter++) {
		autobuffer struct buffer label = {0};

		active_filter_describe(ui, filter, &label);
		if (label.size) {
			active_filter_remove(&ui->filters, filter);
			ui_requery(ui);
			return;
		}
	}
}

void filters_undo(struct ui *ui, enum action action)
{
	(void)action;
	if (!ui->undo.count) {
		if (ui->search)
			search_clear(ui);
		else
			remove_first_filter(ui);
		return;
	}

	struct undo_step *step = &ui->undo.items[--ui->undo.count];

	filters_free(&ui->filters);
	ui->filters = step->filters;
	if (step->left_view && step->view < TAB_COUNT)
		ui->tab = step->view;
	ui->lists[step->view].selected = step->selected;
	ui->carried.function = 0;
	ui_requery(ui);
}

void filters_toggle(struct ui *ui, enum action action)
{
	struct folding *folding = &filters_change(ui)->query.folding;
	bool *flag = action == ACTION_OWN_CODE	? &folding->own_code
		     : action == ACTION_KERNEL	? &folding->no_kernel
		     : action == ACTION_INLINES ? &folding->no_inline
						: &folding->collapse_recursion;

	*flag = !*flag;
}

void filters_hide(struct ui *ui, enum action action)
{
	const struct function *function = ui_selected_frame(ui);

	(void)action;
	if (!function)
		return;

	struct filters *filters = filters_change(ui);

	vec_push(&filters->query.folding.hidden, function->id);
	if (function->id == filters->query.through)
		active_filter_remove(filters, ACTIVE_ZOOM);
	ui_flash(ui, STYLE_PLAIN, "%s now counts in its callers; Esc brings it back",
		 function->name);
}
