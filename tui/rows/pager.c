#include "tui/rows/pager.h"

void pager_add(struct list *list, int kind, const void *item, const char *text, int width)
{
	autovec text_lines lines = {0};

	text_wrap(text, width, &list->arena, &lines);
	vec_each(line, &lines)
		list_add(list, (struct row){.key = list->rows.count + 1,
					    .text = *line,
					    .item = line == lines.items ? item : NULL,
					    .kind = kind});
}

bool pager_act(struct ui *ui, enum action action)
{
	struct list *list = ui_list(ui);

	switch (action) {
	case ACTION_UP:
	case ACTION_PAGE_UP:
		list->cursor = list->top;
		return false;
	case ACTION_DOWN:
	case ACTION_PAGE_DOWN:
		list->cursor = list->top + (size_t)MAX(ui->body.height, 1) - 1;
		return false;
	case ACTION_UNDO:
	case ACTION_QUIT:
	case ACTION_ZOOM:
		ui->pager = NULL;
		ui->rows_are_stale = true;
		return true;
	default:
		return false;
	}
}
