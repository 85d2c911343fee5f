#include "tui/state/ui.h"

enum fold {
	FOLD_UNSEEN,
	FOLD_OPEN,
	FOLD_CLOSED
};

/* Rows come and go for as long as the program runs, so what is known of them must be bounded. */
#define REMEMBERED_FOLDS_MAX 200000
#define UNFOLDED_ROWS_MAX 5000
#define INDENT_WIDTH 2

void list_set_expanded(struct list *list, uint64_t key, bool expanded)
{
	if (list->folds.count > REMEMBERED_FOLDS_MAX)
		map_free(&list->folds);
	map_put(&list->folds, key, expanded ? FOLD_OPEN : FOLD_CLOSED);
}

bool list_is_expanded(struct list *list, uint64_t key, bool at_first)
{
	uint64_t fold = map_get(&list->folds, key);

	/* Remembered, so that a row does not close by itself when its figures change. */
	if (fold == FOLD_UNSEEN && at_first)
		list_set_expanded(list, key, true);
	return fold == FOLD_UNSEEN ? at_first : fold == FOLD_OPEN;
}

bool list_unfolds_all(struct ui *ui)
{
	return ui_list(ui)->unfolding == UNFOLD_ALL && ui->rows.count < UNFOLDED_ROWS_MAX;
}

bool list_add_parent(struct ui *ui, struct row row, bool expanded_at_first)
{
	struct list *list = ui_list(ui);

	if (list_unfolds_all(ui) || (list->unfolding && row.key == list->selected))
		list_set_expanded(list, row.key, true);
	row.can_expand = true;
	row.expanded = list_is_expanded(list, row.key, expanded_at_first && !list->all_collapsed);
	vec_push(&ui->rows, row);
	return row.expanded;
}

void list_add_child(struct ui *ui, struct row row, bool is_last)
{
	row.depth = row.indent = 1;
	row.guides = !is_last;
	vec_push(&ui->rows, row);
}

void list_find_selection(struct ui *ui)
{
	struct list *list = ui_list(ui);
	size_t line = list->cursor - MIN(list->top, list->cursor);

	list->cursor = list->selected ? MIN(list->cursor, MAX(ui->rows.count, 1) - 1) : 0;
	for (size_t i = 0; list->selected && i < ui->rows.count; i++) {
		if (ui->rows.items[i].key != list->selected)
			continue;

		/* Once scrolled, the list moves under the selection rather than the reverse. */
		if (list->top)
			list->top = i - MIN(line, i);
		list->cursor = i;
		break;
	}
}

void list_select(struct ui *ui, size_t position)
{
	struct list *list = ui_list(ui);

	if (!ui->rows.count)
		return;
	list->cursor = MIN(position, ui->rows.count - 1);
	list->selected = ui->rows.items[list->cursor].key;
	ui->carried.function = 0;
}

size_t list_parent(const struct ui *ui, size_t position)
{
	for (size_t i = position; ui->rows.items[position].depth && i-- > 0;)
		if (ui->rows.items[i].depth < ui->rows.items[position].depth)
			return i;
	return position;
}

void list_move(struct ui *ui, enum action action)
{
	struct list *list = ui_list(ui);
	bool by_page = action == ACTION_PAGE_UP || action == ACTION_PAGE_DOWN;
	size_t step = by_page ? (size_t)MAX(ui->body.height - 1, 1) : 1;

	if (action == ACTION_FIRST || action == ACTION_LAST) {
		list_select(ui, action == ACTION_FIRST ? 0 : SIZE_MAX);
	} else if (action == ACTION_UP || action == ACTION_PAGE_UP) {
		list_select(ui, list->cursor - MIN(step, list->cursor));
		list->top -= by_page ? MIN(step, list->top) : 0;
	} else {
		list_select(ui, list->cursor + step);
		list->top += by_page ? step : 0;
	}
}

static void collapse_all(struct ui *ui, struct list *list)
{
	size_t position = list->cursor;

	while (ui->rows.items[position].depth && position)
		position--;
	list_select(ui, position);
	map_free(&list->folds);
	list->all_collapsed = true;
}

void list_fold(struct ui *ui, enum action action)
{
	struct list *list = ui_list(ui);
	const struct row *row = ui_selected(ui);

	if (!row)
		return;
	list_select(ui, list->cursor);
	if (action == ACTION_EXPAND && row->expanded) {
		list_select(ui, list->cursor + 1);
		return;
	}
	if (action == ACTION_COLLAPSE && !row->expanded) {
		list_select(ui, list_parent(ui, list->cursor));
		return;
	}
	if (action == ACTION_COLLAPSE_ALL)
		collapse_all(ui, list);
	else if (action == ACTION_EXPAND_ALL || action == ACTION_EXPAND_HOTTEST)
		list->unfolding = action == ACTION_EXPAND_ALL ? UNFOLD_ALL : UNFOLD_HOTTEST;
	else if (row->can_expand)
		list_set_expanded(list, row->key, action == ACTION_EXPAND);
	ui->rows_are_stale = true;
	ui->reveal_children = action != ACTION_COLLAPSE;
}

/* The last row that should be in sight: the cursor's, or the last that was just expanded. */
static size_t last_wanted(struct ui *ui, const struct list *list, size_t height)
{
	size_t last = list->cursor;

	while (ui->reveal_children && last + 1 < MIN(ui->rows.count, list->cursor + height) &&
	       ui->rows.items[last + 1].depth > ui->rows.items[list->cursor].depth)
		last++;
	ui->reveal_children = false;
	return last;
}

void list_draw(struct ui *ui)
{
	struct list *list = ui_list(ui);
	size_t height = (size_t)MAX(ui->body.height, 1);
	size_t last = last_wanted(ui, list, height);

	/* After a jump, what is around the cursor is wanted on both sides. */
	if (list->cursor + 1 < list->top || list->cursor > list->top + height)
		list->top = list->cursor - MIN(height / 2, list->cursor);
	list->top = MIN(list->top, ui->rows.count - MIN(height, ui->rows.count));
	list->top = CLAMP(list->top, last - MIN(height - 1, last), list->cursor);
	for (size_t i = list->top; i < MIN(ui->rows.count, list->top + height); i++) {
		struct pen pen = ui_pen(ui, ui->body.y + (int)(i - list->top));

		if (i == list->cursor && !ui_view(ui)->is_pager)
			pen_fill(&pen, STYLE_SELECTED);
		ui_view(ui)->draw_row(ui, &ui->rows.items[i], &pen);
	}
}

void list_click(struct ui *ui, int y)
{
	struct list *list = ui_list(ui);
	size_t position = list->top + (size_t)(y - ui->body.y);

	if (position >= ui->rows.count)
		return;
	if (position != list->cursor)
		list_select(ui, position);
	else if (ui->rows.items[position].can_expand)
		list_fold(ui, ui->rows.items[position].expanded ? ACTION_COLLAPSE : ACTION_EXPAND);
	else
		ui_act(ui, ACTION_ZOOM);
}

void list_draw_guides(struct ui *ui, const struct row *row, struct pen *pen)
{
	/* A deep tree slides to the left, to keep room for the names around the cursor. */
	uint32_t fit = (uint32_t)MAX(pen_room(pen) / 3 / INDENT_WIDTH, 2);
	uint32_t around = ui_selected(ui)->indent;
	uint32_t hidden = around > fit ? around - fit : 0;
	uint32_t levels = MIN(row->indent - MIN(hidden, row->indent), MIN(fit * 2, 63));

	if (hidden)
		pen_text(pen, STYLE_FAINT, row->indent >= hidden ? "…" : " ");
	for (uint32_t level = levels; level-- > 0;) {
		bool continues = row->guides >> level & 1;

		if (level || row->is_only_child)
			pen_text(pen, STYLE_FAINT, continues ? "│ " : "  ");
		else
			pen_text(pen, STYLE_FAINT, continues ? "├─" : "└─");
	}
	if (row->can_expand)
		pen_text(pen, row->expanded ? STYLE_FAINT : STYLE_QUIET,
			 row->expanded ? "▾ " : "▸ ");
	else
		pen_text(pen, STYLE_FAINT, row->indent && !row->is_only_child ? "─ " : "· ");
}
