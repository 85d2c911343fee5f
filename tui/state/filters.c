#include "tui/state/ui.h"

#define UNDO_STEPS_MAX 256

void filters_free(struct filters *filters)
{
	query_free(&filters->query);
	free(filters->filter);
	free(filters->zoom_name);
	vec_free(&filters->zoom_path);
}

struct filters *filters_change(struct ui *ui)
{
	struct undo_step step = {ui->filters, ui_pane(ui), ui_list(ui)->selected};

	if (ui->undo.count == UNDO_STEPS_MAX) {
		filters_free(&ui->undo.items[0].filters);
		vec_remove_first(&ui->undo);
	}
	query_copy(&ui->filters.query, &step.filters.query);
	step.filters.filter = xstrdup_or_null(ui->filters.filter);
	step.filters.zoom_name = xstrdup_or_null(ui->filters.zoom_name);
	vec_unshare(&step.filters.zoom_path);
	vec_push(&ui->undo, step);
	ui_requery(ui);
	return &ui->filters;
}

void filters_show_functions(struct ui *ui)
{
	struct pane *functions = ui_pane_opened_by(ui, ACTION_FUNCTIONS);

	vec_last(&ui->undo).tab = ui->tab == functions ? NULL : ui->tab;
	ui->tab = functions;
	ui_select_key(ui, 0);
}

function_id filters_zoomed_function(const struct ui *ui)
{
	bool magnifies = ui_base_pane(ui)->view->flags & VIEW_MAGNIFIES;

	return magnifies && ui->filters.zoom_path.count ? 0 : ui->filters.query.through;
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
	ui_select(ui, ui_list(ui)->cursor);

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
	ui_select(ui, ui_list(ui)->cursor);

	struct filters *filters = filters_change(ui);

	filters->query.through = row->function->id;
	filters->zoom_path.count = 0;
	filters_set_pattern(&filters->zoom_name, row->function->name);

	/* The filter was used to find the function, and would now hide its callers. */
	filters_set_pattern(&filters->filter, NULL);
	if (!(ui_view(ui)->flags & VIEW_ZOOMS_IN_PLACE))
		filters_show_functions(ui);
	ui_list(ui)->selected = 0;
}

/* Filters from the command line have no undo step, but Esc must remove them too. */
static void remove_first_filter(struct ui *ui)
{
	for (enum active_filter filter = 0; filter < ACTIVE_FILTER_COUNT; filter++) {
		autofree char *label = active_filter_label(ui, filter);

		if (label) {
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
			pattern_destroy(take(ui->search));
		else
			remove_first_filter(ui);
		return;
	}

	struct undo_step *step = &ui->undo.items[--ui->undo.count];

	filters_free(&ui->filters);
	ui->filters = step->filters;
	ui->tab = step->tab ?: ui->tab;
	step->pane->list.selected = step->selected;
	ui->carried.function = 0;
	ui_requery(ui);
}

void filters_toggle(struct ui *ui, enum action action)
{
	struct query *query = &filters_change(ui)->query;
	bool *const flags[ACTION_COUNT] = {
		[ACTION_OWN_CODE] = &query->folding.own_code,
		[ACTION_KERNEL] = &query->folding.no_kernel,
		[ACTION_INLINES] = &query->folding.no_inline,
		[ACTION_UNNAMED] = &query->folding.unnamed,
		[ACTION_RECURSION] = &query->folding.collapse_recursion,
		[ACTION_WAIT_FRAMES] = &query->wait_frames,
		[ACTION_MASK] = &query->masks_literals,
	};

	*flags[action] = !*flags[action];
	if (action == ACTION_MASK && ui->status.is_live && ui->options->query->masks_literals)
		ui_flash(ui, STYLE_WARM, "With --mask-literals, the values are not kept");
}

enum frames_mode filters_frames(const struct filters *filters)
{
	enum frames_mode mode = filters->query.folding.frames;

	return mode == FRAMES_DEFAULT ? FRAMES_MIXED : mode;
}

void filters_set_frames(struct filters *filters, enum frames_mode mode)
{
	filters->query.folding.frames = mode == FRAMES_MIXED ? FRAMES_DEFAULT : mode;
}

void filters_cycle_frames(struct ui *ui, enum action action)
{
	static const char *const meanings[] = {
		[FRAMES_ALL] = "the script's frames and every native one",
		[FRAMES_MIXED] = "the interpreter counts in the script's functions",
		[FRAMES_SCRIPT] = "all native code counts in the script's functions",
		[FRAMES_NATIVE] = "no script frames",
	};
	enum frames_mode mode = filters_frames(&ui->filters);

	(void)action;
	if (ui->options->no_scripts) {
		ui_flash(ui, STYLE_WARM,
			 "Script frames are not being read: start again without --frames native");
		return;
	}
	mode = mode == FRAMES_NATIVE ? FRAMES_ALL : mode + 1;
	filters_set_frames(filters_change(ui), mode);
	ui_flash(ui, STYLE_PLAIN, "Frames: %s; %s", frames_mode_name(mode), meanings[mode]);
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

void filters_ignore(struct ui *ui, enum action action)
{
	const struct function *function = ui_selected_frame(ui);

	(void)action;
	if (!function)
		return;

	struct filters *filters = filters_change(ui);

	vec_push(&filters->query.ignored, function->id);
	if (function->id == filters->query.through)
		active_filter_remove(filters, ACTIVE_ZOOM);
	ui_flash(ui, STYLE_PLAIN, "The stacks through %s are dropped; Esc brings them back",
		 function->name);
}
