#include "tui/widgets/list.h"

enum fold {
	FOLD_UNSEEN,
	FOLD_OPEN,
	FOLD_CLOSED
};

/* New rows appear for as long as the program runs, so their stored state needs a limit. */
#define REMEMBERED_FOLDS_MAX 200000
#define UNFOLDED_ROWS_MAX 5000
#define INDENT_WIDTH 2

void list_clear_rows(struct list *list)
{
	list->rows.count = 0;
	list->full_bar = 100;
	arena_free(&list->arena);
}

void list_free(struct list *list)
{
	vec_free(&list->rows);
	arena_free(&list->arena);
	map_free(&list->folds);
	*list = (struct list){0};
}

void list_add(struct list *list, struct row row)
{
	vec_push(&list->rows, row);
}

void list_set_expanded(struct list *list, uint64_t key, bool expanded)
{
	if (list->folds.count > REMEMBERED_FOLDS_MAX)
		map_free(&list->folds);
	map_put(&list->folds, key, expanded ? FOLD_OPEN : FOLD_CLOSED);
}

bool list_is_expanded(struct list *list, uint64_t key, bool by_default)
{
	uint64_t fold = map_get(&list->folds, key);

	/* Store the default, so that the row does not collapse when its figures change. */
	if (fold == FOLD_UNSEEN && by_default)
		list_set_expanded(list, key, true);
	return fold == FOLD_UNSEEN ? by_default : fold == FOLD_OPEN;
}

bool list_unfolds_all(const struct list *list)
{
	return list->unfolding == UNFOLD_ALL && list->rows.count < UNFOLDED_ROWS_MAX;
}

bool list_add_parent(struct list *list, struct row row, bool expanded_by_default)
{
	if (list_unfolds_all(list) || (list->unfolding && row.key == list->selected))
		list_set_expanded(list, row.key, true);
	row.can_expand = true;
	row.expanded = list_is_expanded(list, row.key, expanded_by_default && !list->all_collapsed);
	list_add(list, row);
	return row.expanded;
}

void list_add_child(struct list *list, struct row row, bool is_last)
{
	row.depth = row.indent = 1;
	row.guides = !is_last;
	list_add(list, row);
}

void list_add_text(struct list *list, int kind, const void *item, const char *text, int width)
{
	autovec text_lines lines = {0};

	text_wrap(text, width, &list->arena, &lines);
	for (size_t i = 0; i < lines.count; i++)
		list_add(list, (struct row){list->rows.count + 1, lines.items[i],
					    .item = i ? NULL : item, .kind = kind});
}

void list_find_selection(struct list *list)
{
	size_t line = list->cursor - MIN(list->top, list->cursor);

	list->cursor = list->selected ? MIN(list->cursor, MAX(list->rows.count, 1) - 1) : 0;
	for (size_t i = 0; list->selected && i < list->rows.count; i++) {
		if (list->rows.items[i].key != list->selected)
			continue;

		/* In a scrolled list, keep the selection on the same screen line. */
		if (list->top)
			list->top = i - MIN(line, i);
		list->cursor = i;
		break;
	}
}

size_t list_parent(const struct list *list, size_t position)
{
	for (size_t i = position; list->rows.items[position].depth && i-- > 0;)
		if (list->rows.items[i].depth < list->rows.items[position].depth)
			return i;
	return position;
}

void list_scroll(struct list *list, size_t height)
{
	const struct row *rows = list->rows.items;
	size_t last = list->cursor; /* the last row that must be visible */

	while (list->reveal_children && last + 1 < MIN(list->rows.count, list->cursor + height) &&
	       rows[last + 1].depth > rows[list->cursor].depth)
		last++;
	list->reveal_children = false;
	list->height = height;

	/* After a jump, centre the cursor. */
	if (list->cursor + 1 < list->top || list->cursor > list->top + height)
		list->top = list->cursor - MIN(height / 2, list->cursor);
	list->top = MIN(list->top, list->rows.count - MIN(height, list->rows.count));
	list->top = CLAMP(list->top, last - MIN(height - 1, last), list->cursor);
}

void list_draw_guides(const struct list *list, const struct row *row, struct pen *pen)
{
	/* Scroll a deep tree to the left, to keep room for the names near the cursor. */
	uint32_t fit = (uint32_t)MAX(pen_room(pen) / 3 / INDENT_WIDTH, 2);
	uint32_t around = list->rows.items[list->cursor].indent;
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
