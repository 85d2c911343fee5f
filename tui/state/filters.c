#include "tui/state/ui.h"

#define MOST_UNDO_STEPS 256

void scope_release(struct scope *scope)
{
	query_free(&scope->query);
	free(scope->filter);
	free(scope->zoom_name);
	vec_free(&scope->zoom_path);
}

static void scope_copy(const struct scope *scope, struct scope *copy)
{
	*copy = (struct scope){0};
	query_copy(&scope->query, &copy->query);
	scope_set_pattern(&copy->filter, scope->filter);
	scope_set_pattern(&copy->zoom_name, scope->zoom_name);
	vec_each(id, &scope->zoom_path)
		vec_push(&copy->zoom_path, *id);
}

struct scope *scope_change(struct ui *ui)
{
	struct undo_step step = {.view = ui_view_id(ui), .selected = ui_list(ui)->selected};

	if (ui->undo.count == MOST_UNDO_STEPS) {
		scope_release(&ui->undo.items[0].scope);
		memmove(ui->undo.items, ui->undo.items + 1, --ui->undo.count * sizeof(step));
	}
	scope_copy(&ui->scope, &step.scope);
	vec_push(&ui->undo, step);
	ui_ask_again(ui);
	return &ui->scope;
}

void scope_show_functions(struct ui *ui)
{
	vec_last(&ui->undo).left_view = ui->tab != VIEW_FUNCTIONS;
	ui->tab = VIEW_FUNCTIONS;
	ui_list(ui)->selected = 0;
}

void scope_set_pattern(char **pattern, const char *text)
{
	free(*pattern);
	*pattern = text && *text ? xstrdup(text) : NULL;
}

void scope_set_exact(char **pattern, const char *text)
{
	free(*pattern);
	*pattern = text ? pattern_exact(text) : NULL;
}

void scope_set_task(struct scope *scope, uint32_t pid, uint32_t tid)
{
	scope->query.pids.count = scope->query.tids.count = 0;
	if (tid)
		vec_push(&scope->query.tids, tid);
	else if (pid)
		vec_push(&scope->query.pids, pid);
}

void scope_zoom_task(struct ui *ui)
{
	const struct row *row = ui_selected(ui);

	if (!row)
		return;
	list_select(ui, ui_list(ui)->cursor);

	struct scope *scope = scope_change(ui);

	scope_set_task(scope, row->pid, row->tid);
	if (!row->pid && !row->tid)
		scope_set_exact(&scope->query.comm, row->text);
	scope_show_functions(ui);
}

void scope_zoom(struct ui *ui, enum action action)
{
	const struct row *row = ui_selected(ui);

	(void)action;
	if (!row || !row->function || row->function == ui->snapshot->functions.items)
		return;
	if (row->function->id == ui->scope.query.through && !ui->scope.zoom_path.count)
		return;
	list_select(ui, ui_list(ui)->cursor);

	struct scope *scope = scope_change(ui);

	scope->query.through = row->function->id;
	scope->zoom_path.count = 0;
	scope_set_pattern(&scope->zoom_name, row->function->name);

	/* The filter was the way to find the function, and would now hide its callers. */
	scope_set_pattern(&scope->filter, NULL);
	if (ui->tab != VIEW_TREE && ui->tab != VIEW_FLAME)
		scope_show_functions(ui);
	ui_list(ui)->selected = 0;
}

/* What came from the command line has no step to undo, but must be removable too. */
static void remove_first_chip(struct ui *ui)
{
	for (enum chip chip = 0; chip < CHIP_COUNT; chip++) {
		autobuffer struct buffer label = {0};

		chip_describe(ui, chip, &label);
		if (label.size) {
			chip_remove(&ui->scope, chip);
			ui_ask_again(ui);
			return;
		}
	}
}

void scope_undo(struct ui *ui, enum action action)
{
	(void)action;
	if (!ui->undo.count) {
		if (ui->search)
			search_clear(ui);
		else
			remove_first_chip(ui);
		return;
	}

	struct undo_step *step = &ui->undo.items[--ui->undo.count];

	scope_release(&ui->scope);
	ui->scope = step->scope;
	if (step->left_view && step->view < TAB_COUNT)
		ui->tab = step->view;
	ui->lists[step->view].selected = step->selected;
	ui->carried.function = 0;
	ui_ask_again(ui);
}

void scope_toggle(struct ui *ui, enum action action)
{
	struct folding *folding = &scope_change(ui)->query.folding;
	bool *flag = action == ACTION_OWN_CODE	? &folding->own_code
		     : action == ACTION_KERNEL	? &folding->no_kernel
		     : action == ACTION_INLINES ? &folding->no_inline
						: &folding->collapse_recursion;

	*flag = !*flag;
}

void scope_hide(struct ui *ui, enum action action)
{
	const struct function *function = ui_selected_frame(ui);

	(void)action;
	if (!function)
		return;

	struct scope *scope = scope_change(ui);

	vec_push(&scope->query.folding.hidden, function->id);
	if (function->id == scope->query.through)
		chip_remove(scope, CHIP_ZOOM);
	ui_flash(ui, STYLE_PLAIN, "%s now counts in its callers; Esc brings it back",
		 function->name);
}
