#include "tui/layout.h"

#include "tui/commands/actions.h"
#include "tui/empty.h"
#include "tui/header.h"
#include "tui/rows/figures.h"

#define FUNCTION_KEYS 10
#define DETAIL_LINES_MAX 3

static const char *bar_label(struct ui *ui, enum action action, bool brief)
{
	const struct action_info *info = action_info(action);
	const struct view *view = ui_base_pane(ui)->view;

	/* In other views the key refers the user to Functions, so it has that view's label. */
	if (!view->direction_label)
		view = ui_pane_opened_by(ui, ACTION_FUNCTIONS)->view;
	if (action == ACTION_DIRECTION)
		return view->direction_label(ui) ?: info->label;
	if (action == ACTION_PAUSE && ui->time.paused)
		return "Resume";
	if (action == ACTION_QUIT && ui->pager)
		return "Close";
	return brief && info->short_label ? info->short_label : info->label;
}

static void draw_function_bar(struct ui *ui)
{
	struct pen pen = ui_pen(ui, LINES - 1);
	bool roomy = COLS >= 104, spaced = COLS >= 94, brief = COLS < 85;

	pen_fill(&pen, STYLE_BAND);
	pen_skip(&pen, roomy);
	for (uint32_t number = 1; number <= FUNCTION_KEYS; number++) {
		uint32_t key = SPECIAL_KEY(KEY_F(number));
		enum action action = action_for_key(key);
		const char *label = bar_label(ui, action, brief);
		int from = pen.x, for_quit = number < FUNCTION_KEYS ? 8 : 0;

		if (for_quit && text_width(label) + 2 + for_quit > pen_room(&pen))
			continue;
		pen_text(&pen, STYLE_KEY, key_label(key).text);
		pen_skip(&pen, spaced);
		pen_text(&pen, STYLE_PLAIN, label);
		pen_skip(&pen, 1 + roomy);
		ui_add_hotspot(ui, &pen, from, action);
	}
}

/* A long message covers the view's last rows. It is not cut, since it often ends with the fix. */
static void draw_flash(struct ui *ui, int last_y)
{
	autovec text_lines lines = {0};
	cleanup(arena_free) struct arena arena = {0};

	text_wrap(ui->messages.flash, COLS - 2, &arena, &lines);

	int count = MIN((int)lines.count, LINES >= 16 ? DETAIL_LINES_MAX : 1);

	for (int i = 0; i < count; i++) {
		struct pen pen = ui_pen(ui, last_y - count + 1 + i);

		pen_fill(&pen, STYLE_PLAIN);
		pen_skip(&pen, 1);
		pen_text(&pen, ui->messages.flash_style, lines.items[i]);
	}
}

static void draw_detail(struct ui *ui, int y)
{
	const struct row *row = ui_selected(ui);
	struct pen pen = ui_pen(ui, y);

	pen_skip(&pen, 1);
	if (row && ui_view(ui)->describe)
		ui_view(ui)->describe(ui, row, &pen);
	else if (row && row->function)
		describe_function(ui, row->function, &pen);
}

static void draw_rows(struct ui *ui, struct list *list)
{
	size_t height = (size_t)ui->body.height;

	list_scroll(list, height);
	for (size_t i = list->top; i < MIN(list->rows.count, list->top + height); i++) {
		struct pen pen = ui_pen(ui, ui->body.y + (int)(i - list->top));

		if (i == list->cursor && !ui->pager)
			pen_fill(&pen, STYLE_SELECTED);
		ui_view(ui)->draw_row(ui, &list->rows.items[i], &pen);
	}
}

static void draw_pager_heading(struct ui *ui, struct pen *pen)
{
	pen_printf(pen, STYLE_STRONG, " %s", ui_view(ui)->name);
	pen_printf(pen, STYLE_QUIET, "  %s", ui_view(ui)->pager_hint);
}

static void draw_view(struct ui *ui, int y, int end)
{
	const struct view *view = ui_view(ui);

	if ((view->draw_heading || ui->pager) && ui_list(ui)->rows.count && end - y >= 4) {
		struct pen pen = ui_pen(ui, y++);

		pen_fill(&pen, STYLE_BAND);
		(view->draw_heading ?: draw_pager_heading)(ui, &pen);
	}
	ui->body.y = y;
	ui->body.height = MAX(end - y, 0);
	if (!ui->body.height)
		return;
	if (!ui_list(ui)->rows.count)
		empty_draw(ui);
	else
		(view->draw ?: draw_rows)(ui, ui_list(ui));
}

void layout_draw(struct ui *ui, double own_cost)
{
	bool has_detail = LINES >= 12, has_download = has_detail && *ui->status.download.text;
	int last_y = LINES - 2 - has_download;
	struct pen progress = ui_pen(ui, LINES - 2);

	erase();
	ui->hotspots.count = 0;
	draw_view(ui, header_draw(ui, own_cost), last_y + !has_detail);
	if (ui->messages.flash)
		draw_flash(ui, last_y);
	else if (has_detail)
		draw_detail(ui, last_y);
	if (has_download)
		pen_printf(&progress, STYLE_QUIET, " %s", ui->status.download.text);
	draw_function_bar(ui);
	if (ui->dialog)
		dialog_draw(ui->dialog, &ui->theme);
	attr_set(A_NORMAL, 0, NULL);
	terminal_refresh();
}
