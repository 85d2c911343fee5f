#include "tui/commands/navigation.h"

#include "tui/commands/actions.h"

void navigate_rows(struct ui *ui, enum action action)
{
	struct list *list = ui_list(ui);
	bool by_page = action == ACTION_PAGE_UP || action == ACTION_PAGE_DOWN;
	size_t step = by_page ? MAX(list->height ?: (size_t)ui->body.height, 2) - 1 : 1;
	bool is_up = action == ACTION_UP || action == ACTION_PAGE_UP;

	/* A pager shows no cursor, so start from the edge, where each step scrolls. */
	if (ui->pager)
		list->cursor = list->top + (is_up ? 0 : (size_t)MAX(ui->body.height, 1) - 1);
	if (action == ACTION_FIRST || action == ACTION_LAST) {
		ui_select(ui, action == ACTION_FIRST ? 0 : SIZE_MAX);
	} else if (is_up) {
		ui_select(ui, list->cursor - MIN(step, list->cursor));
		list->top -= by_page ? MIN(step, list->top) : 0;
	} else {
		ui_select(ui, list->cursor + step);
		list->top += by_page ? step : 0;
	}
}

void navigate_fold(struct ui *ui, enum action action)
{
	struct list *list = ui_list(ui);
	const struct row *row = ui_selected(ui);

	if (!row)
		return;
	if (action == (row->expanded ? ACTION_EXPAND : ACTION_COLLAPSE)) {
		ui_select(ui, row->expanded ? list->cursor + 1 : list_parent(list, list->cursor));
		return;
	}
	if (action == ACTION_COLLAPSE_ALL) {
		while (list->rows.items[list->cursor].depth && list->cursor)
			list->cursor--;
		map_free(&list->folds);
		list->all_collapsed = true;
	} else if (action == ACTION_EXPAND_ALL || action == ACTION_EXPAND_HOTTEST) {
		list->unfolding = action == ACTION_EXPAND_ALL ? UNFOLD_ALL : UNFOLD_HOTTEST;
	} else if (row->can_expand) {
		list_set_expanded(list, row->key, action == ACTION_EXPAND);
	}
	ui_select_key(ui, list->rows.items[list->cursor].key);
	list->reveal_children = action != ACTION_COLLAPSE;
}

/* In a view with no scale to change, + and - do what Right and Left do. */
void navigate_magnify(struct ui *ui, enum action action)
{
	const struct view *view = ui_view(ui);

	action = action == ACTION_MAGNIFY ? ACTION_EXPAND : ACTION_COLLAPSE;
	if (!(view->act && view->act(ui, action)))
		action_info(action)->run(ui, action);
}

/* Closes any overlay and pager, and carries the selected function over to `tab`. */
static void show_tab(struct ui *ui, struct pane *tab)
{
	const struct row *row = ui_selected(ui);

	if (ui->overlay) {
		ui->overlay->view->close(ui);
	} else if (row && row->function && ui_list(ui)->selected && !ui->carried.function) {
		ui->carried.function = row->function->id;
		ui->carried.key = row->key;
	}
	ui->tab = tab;
	ui->pager = NULL;
	ui_requery(ui);
}

void navigate_tabs(struct ui *ui, enum action action)
{
	size_t count = ui->panes.count, at = (size_t)(ui->tab - ui->panes.items);

	do
		at = (at + (action == ACTION_NEXT_VIEW ? 1 : count - 1)) % count;
	while (!ui->panes.items[at].tab);
	show_tab(ui, &ui->panes.items[at]);
}

void navigate_view(struct ui *ui, enum action action)
{
	struct pane *pane = ui_pane_opened_by(ui, action);

	if (pane->tab)
		show_tab(ui, pane);
	else if (pane->view->flags & VIEW_PAGER)
		ui->pager = ui->pager == pane ? NULL : pane;
	else
		pane->view->enter(ui);
	ui->rows_are_stale = true;
}

/* From any other view, the jump opens the Timeline first. */
void navigate_spike(struct ui *ui, enum action action)
{
	navigate_view(ui, ACTION_TIMELINE);
	ui_view(ui)->act(ui, action);
}

/* The default handler of the actions that only some views support. */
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
