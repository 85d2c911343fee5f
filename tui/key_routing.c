#include "tui/key_routing.h"

#include "tui/commands/actions.h"
#include "tui/commands/navigation.h"
#include "tui/commands/search_filter.h"

#define WHEEL_ROWS 3

static void run_action(struct ui *ui, enum action action)
{
	const struct view *view = ui_view(ui);

	ui_update_rows(ui);
	if (ui->pager && (action == ACTION_UNDO || action == ACTION_QUIT || action == ACTION_ZOOM))
		navigate_view(ui, ui->pager->action); /* closes it */
	else if (action && !(view->act && view->act(ui, action)))
		action_info(action)->run(ui, action);
}

static void click_hotspot(struct ui *ui, const struct keystroke *mouse)
{
	vec_each(spot, &ui->hotspots) {
		if (mouse->y != spot->y || mouse->x < spot->from || mouse->x >= spot->to)
			continue;
		if (spot->action)
			run_action(ui, spot->action);
		else
			active_filter_remove(filters_change(ui), spot->filter);
		return;
	}
}

/* The first click selects a row. The second expands or collapses it, or else zooms. */
static void click_row(struct ui *ui, int y)
{
	const struct list *list = ui_list(ui);
	size_t position = list->top + (size_t)(y - ui->body.y);

	if (position >= list->rows.count)
		return;
	if (position != list->cursor)
		ui_select(ui, position);
	else if (list->rows.items[position].can_expand)
		run_action(ui,
			   list->rows.items[position].expanded ? ACTION_COLLAPSE : ACTION_EXPAND);
	else
		run_action(ui, ACTION_ZOOM);
}

static void handle_mouse(struct ui *ui, const struct keystroke *mouse)
{
	bool in_body = mouse->y >= ui->body.y && mouse->y < ui->body.y + ui->body.height;
	const struct view *view = ui_view(ui);

	if (mouse->gesture == GESTURE_WHEEL_UP || mouse->gesture == GESTURE_WHEEL_DOWN) {
		for (int i = 0; i < WHEEL_ROWS; i++)
			run_action(ui,
				   mouse->gesture == GESTURE_WHEEL_UP ? ACTION_UP : ACTION_DOWN);
	} else if (mouse->gesture == GESTURE_PRESS && !in_body) {
		click_hotspot(ui, mouse);
	} else if (!(view->handle_mouse && view->handle_mouse(ui, mouse))) {
		if (mouse->gesture == GESTURE_PRESS && !ui->pager)
			click_row(ui, mouse->y);
	}
}

static void close_dialog(struct ui *ui, bool accepted)
{
	struct dialog *dialog = take(ui->dialog);

	if (accepted && ui->prompt->accept)
		ui->prompt->accept(ui, dialog_choice(dialog));
	else if (!accepted && ui->prompt->cancel)
		ui->prompt->cancel(ui, dialog->value);
	dialog_destroy(dialog);
}

static void handle_dialog(struct ui *ui, const struct keystroke *stroke)
{
	enum dialog_result result = dialog_input(ui->dialog, stroke);

	if (result == DIALOG_ACCEPTED || result == DIALOG_CANCELLED) {
		close_dialog(ui, result == DIALOG_ACCEPTED);
	} else if (result == DIALOG_EDITED && ui->prompt->change) {
		ui->prompt->change(ui, ui->dialog->text.data);
	} else if (result == DIALOG_MOVEMENT && ui->prompt->change) {
		/* A movement key accepts a search or a filter, and then moves in the view. */
		close_dialog(ui, true);
		run_action(ui, action_for_key(stroke->key));
	}
}

/* Outside a prompt, a paste is most likely a name to look for. */
static void search_for_paste(struct ui *ui, const char *pasted)
{
	autofree char *name = xstrdup(pasted + strspn(pasted, " "));

	for (size_t length = strlen(name); length && name[length - 1] == ' ';)
		name[--length] = '\0';
	if (!*name)
		return;
	search_open(ui, ACTION_SEARCH);
	handle_dialog(ui, &(struct keystroke){.pasted = name});
}

void ui_input(struct ui *ui, const struct keystroke *stroke)
{
	if (stroke->gesture != GESTURE_RELEASE)
		free(take(ui->messages.flash));
	ui_update_rows(ui);
	if (ui->dialog)
		handle_dialog(ui, stroke);
	else if (stroke->pasted)
		search_for_paste(ui, stroke->pasted);
	else if (stroke->gesture)
		handle_mouse(ui, stroke);
	else
		run_action(ui, action_for_key(stroke->key));
}
