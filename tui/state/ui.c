/* Which view is showing, and where each key and click goes. */
#include "tui/state/ui.h"

#include "tui/views/annotate_state.h"

#define WHEEL_ROWS 3

const struct view *view_by_id(enum view_id id)
{
	static const struct view *const views[VIEW_COUNT] = {
		[VIEW_FUNCTIONS] = &functions_view, [VIEW_TREE] = &tree_view,
		[VIEW_FLAME] = &flame_view,	    [VIEW_PROCESSES] = &processes_view,
		[VIEW_LIBRARIES] = &libraries_view, [VIEW_TIMELINE] = &timeline_view,
		[VIEW_STACKS] = &stacks_view,	    [VIEW_ZOOM] = &zoom_view,
		[VIEW_ANNOTATE] = &annotate_view,   [VIEW_HELP] = &help_view,
		[VIEW_MESSAGES] = &messages_view,
	};

	return views[id];
}

enum view_id ui_view_under_pane(const struct ui *ui)
{
	if (ui->annotating)
		return VIEW_ANNOTATE;
	return ui->tab == VIEW_FUNCTIONS && ui->filters.query.through ? VIEW_ZOOM : ui->tab;
}

enum view_id ui_view_id(const struct ui *ui)
{
	return ui->pane ?: ui_view_under_pane(ui);
}

const struct view *ui_view(const struct ui *ui)
{
	return view_by_id(ui_view_id(ui));
}

struct list *ui_list(struct ui *ui)
{
	return &ui->lists[ui_view_id(ui)];
}

const struct row *ui_selected(struct ui *ui)
{
	size_t cursor = ui_list(ui)->cursor;

	return cursor < ui->rows.count ? &ui->rows.items[cursor] : NULL;
}

const struct function *ui_selected_frame(struct ui *ui)
{
	const struct row *row = ui_selected(ui);

	if (row && row->function && !row->function->is_root)
		return row->function;
	ui_flash(ui, STYLE_WARM, "Select a function first");
	return NULL;
}

static void select_carried(struct ui *ui, function_id id)
{
	vec_each(row, &ui->rows) {
		if (row->function && row->function->id == id) {
			ui_list(ui)->selected = row->key;
			return;
		}
	}
}

/* Other events' samples must not hide that this one has none, and why. */
static bool has_something_to_show(const struct ui *ui)
{
	const struct snapshot *snapshot = ui->snapshot;
	bool lists_threads = ui_view(ui)->filter == FILTER_THREADS;

	return snapshot &&
	       (snapshot->columns[0].samples || snapshot_baseline(snapshot) ||
		(lists_threads && snapshot->unfiltered_samples) || ui_view_id(ui) == VIEW_TIMELINE);
}

void ui_update_rows(struct ui *ui)
{
	const struct view *view = ui_view(ui);
	function_id carried = ui->pane || !ui->snapshot ? 0 : ui->carried.function;
	const struct function *function = carried ? snapshot_find(ui->snapshot, carried) : NULL;

	if (!ui->rows_are_stale)
		return;
	ui->rows_are_stale = false;
	ui->rows.count = 0;
	ui->bar_scale = 100;
	arena_free(&ui->row_arena);
	if (function && view->reveal)
		ui_list(ui)->selected = view->reveal(ui, function, ui->carried.key);
	if (view->is_pager || has_something_to_show(ui))
		view->build(ui);
	if (function && !view->reveal)
		select_carried(ui, carried);
	ui_list(ui)->unfolding = UNFOLD_NOTHING;
	list_find_selection(ui);
}

struct pen ui_pen(const struct ui *ui, int y)
{
	return (struct pen){.theme = &ui->theme, .y = y, .limit = COLS, .search = ui->search};
}

void ui_flash(struct ui *ui, enum style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	free(ui->flash);
	ui->flash = text_sanitize(xvasprintf(format, arguments));
	ui->flash_style = style;
	va_end(arguments);
}

void ui_add_hotspot(struct ui *ui, const struct pen *pen, int from, enum action action,
		    enum active_filter filter)
{
	vec_push(&ui->hotspots, (struct hotspot){pen->y, from, pen->x, action, filter});
}

void ui_act(struct ui *ui, enum action action)
{
	const struct view *view = ui_view(ui);

	ui_update_rows(ui);
	if (action && !(view->act && view->act(ui, action)))
		action_info(action)->run(ui, action);
}

static void click(struct ui *ui, const struct keystroke *mouse)
{
	vec_each(spot, &ui->hotspots) {
		if (mouse->y != spot->y || mouse->x < spot->from || mouse->x >= spot->to)
			continue;
		if (spot->action)
			ui_act(ui, spot->action);
		else
			active_filter_remove(filters_change(ui), spot->filter);
		return;
	}
}

static void point(struct ui *ui, const struct keystroke *mouse)
{
	bool in_body = mouse->y >= ui->body.y && mouse->y < ui->body.y + ui->body.height;
	const struct view *view = ui_view(ui);

	if (mouse->gesture == GESTURE_WHEEL_UP || mouse->gesture == GESTURE_WHEEL_DOWN) {
		for (int i = 0; i < WHEEL_ROWS; i++)
			ui_act(ui, mouse->gesture == GESTURE_WHEEL_UP ? ACTION_UP : ACTION_DOWN);
	} else if (mouse->gesture == GESTURE_PRESS && !in_body) {
		click(ui, mouse);
	} else if (!(view->handle_mouse && view->handle_mouse(ui, mouse))) {
		if (mouse->gesture == GESTURE_PRESS && !view->is_pager)
			list_click(ui, mouse->y);
	}
}

void ui_input(struct ui *ui, const struct keystroke *stroke)
{
	if (stroke->gesture != GESTURE_RELEASE)
		free(take(ui->flash));
	ui_update_rows(ui);
	if (ui->dialog)
		dialog_input(ui, stroke);
	else if (stroke->gesture)
		point(ui, stroke);
	else
		ui_act(ui, action_for_key(stroke->key));
}

void ui_switch_view(struct ui *ui, enum action action)
{
	const struct row *row = ui_selected(ui);

	if (ui->annotating) {
		ui->carried.function = vec_last(&ui->annotating->trail).function;
	} else if (row && row->function && ui_list(ui)->selected && !ui->carried.function) {
		ui->carried.function = row->function->id;
		ui->carried.key = row->key;
	}
	if (action == ACTION_NEXT_VIEW)
		ui->tab = (ui->tab + 1) % TAB_COUNT;
	else if (action == ACTION_PREVIOUS_VIEW)
		ui->tab = (ui->tab + TAB_COUNT - 1) % TAB_COUNT;
	else
		ui->tab = (enum view_id)(action - ACTION_FUNCTIONS);
	ui->pane = 0;
	annotating_close(ui);
	ui_requery(ui);
}

void ui_toggle_pane(struct ui *ui, enum action action)
{
	enum view_id pane = action == ACTION_HELP ? VIEW_HELP : VIEW_MESSAGES;

	ui->pane = ui->pane == pane ? 0 : pane;
	ui->rows_are_stale = true;
}

/* For the actions that only some views take. */
void ui_explain_action(struct ui *ui, enum action action)
{
	if (action == ACTION_MARK)
		ui_flash(ui, STYLE_WARM, "Spans of time are marked in the Timeline view: press 6");
	else
		ui_flash(ui, STYLE_WARM, "Callers and callees are in the Functions view: press 1");
}

void ui_repaint(struct ui *ui, enum action action)
{
	if (action == ACTION_THEME)
		ui->theme.light = !ui->theme.light;
	clearok(curscr, true);
}

void ui_quit(struct ui *ui, enum action action)
{
	(void)action;
	ui->quitting = true;
}
