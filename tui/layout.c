/* Puts a frame together: the header, the view, the detail line and the function bar. */
#include "tui/state/ui.h"
#include "tui/views/annotate_state.h"

#define FUNCTION_KEYS 10
#define DETAIL_LINES_MAX 3

static const char *bar_label(const struct ui *ui, enum action action, bool brief)
{
	const struct action_info *info = action_info(action);

	if (action == ACTION_DIRECTION && ui->annotating)
		return annotating_shows_assembly(ui->annotating) ? "Lines" : "Asm";
	if (action == ACTION_DIRECTION && ui->direction == TO_CALLEES)
		return "Callers";
	if (action == ACTION_PAUSE && ui->paused)
		return "Resume";
	if (action == ACTION_QUIT && ui->pane)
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
		ui_add_hotspot(ui, &pen, from, action, 0);
	}
}

/* A message may take several lines, over the view's last rows, since it often ends in the fix. */
static void draw_flash(struct ui *ui, int last_y)
{
	autovec text_lines lines = {0};
	cleanup(arena_free) struct arena arena = {0};

	text_wrap(ui->flash, COLS - 2, &arena, &lines);

	int count = MIN((int)lines.count, LINES >= 16 ? DETAIL_LINES_MAX : 1);

	for (int i = 0; i < count; i++) {
		struct pen pen = ui_pen(ui, last_y - count + 1 + i);

		pen_fill(&pen, STYLE_PLAIN);
		pen_skip(&pen, 1);
		pen_text(&pen, ui->flash_style, lines.items[i]);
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

static void draw_download(struct ui *ui, int y)
{
	struct pen pen = ui_pen(ui, y);

	pen_skip(&pen, 1);
	pen_text(&pen, STYLE_QUIET, ui->status.download.text);
}

static void draw_view(struct ui *ui, int y, int end)
{
	const struct view *view = ui_view(ui);

	if (view->draw_heading && ui->rows.count && end - y >= 4) {
		struct pen pen = ui_pen(ui, y++);

		pen_fill(&pen, STYLE_BAND);
		view->draw_heading(ui, &pen);
	}
	ui->body.y = y;
	ui->body.height = MAX(end - y, 0);
	if (!ui->body.height)
		return;
	if (!ui->rows.count)
		empty_draw(ui);
	else if (view->draw)
		view->draw(ui);
	else
		list_draw(ui);
}

void layout_draw(struct ui *ui)
{
	bool has_detail = LINES >= 12, has_download = has_detail && *ui->status.download.text;
	int last_y = LINES - 2 - has_download;

	erase();
	ui->hotspots.count = 0;
	draw_view(ui, header_draw(ui), last_y + !has_detail);
	if (ui->flash)
		draw_flash(ui, last_y);
	else if (has_detail)
		draw_detail(ui, last_y);
	if (has_download)
		draw_download(ui, LINES - 2);
	draw_function_bar(ui);
	if (ui->dialog)
		dialog_draw(ui);
	attr_set(A_NORMAL, 0, NULL);
	refresh();
}
