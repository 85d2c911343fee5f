/*
 * The call tree as boxes, with the root at the top. Siblings are sorted by name, not by weight, so
 * that a box stays in place as the figures change. Each box is a row, in depth-first order.
 */
#include <math.h>

#include "tui/commands/search_filter.h"
#include "tui/rows/outline.h"

/* The relative change of a share that gets the strongest colour. */
#define GREATEST_CHANGE 0.5

struct box {
	struct branch *branch;
	double left, right; /* in cells */
	bool on_path;	    /* it is the zoomed box or above it, and so has the whole width */
};

struct flame_state {
	size_t top; /* the depth of the first visible line */
};

typedef VEC(struct row) row_stack;

static int left_of(const struct row *row)
{
	return (int)lround(((const struct box *)row->item)->left);
}

static int right_of(const struct row *row)
{
	return (int)lround(((const struct box *)row->item)->right);
}

static void push_box(struct ui *ui, const struct row *parent, struct box box, row_stack *stack)
{
	const struct function *function = box.branch->function;

	vec_push(stack, (struct row){.key = outline_child_key(parent->key, function->id, 0),
				     .text = function->name,
				     .function = function,
				     .item = arena_copy(&ui_list(ui)->arena, &box, sizeof(box)),
				     .depth = parent->depth + 1});
}

static int by_name_descending(const void *left, const void *right)
{
	const struct function *a = (*(struct branch *const *)left)->function;
	const struct function *b = (*(struct branch *const *)right)->function;

	return strcmp(b->name, a->name) ?: COMPARE(b->id, a->id);
}

/* Pushes from right to left, so that they are popped from left to right. */
static void push_children(struct ui *ui, const struct row *parent, row_stack *stack)
{
	const struct box *above = parent->item;
	size_t count;
	struct branch *children = branch_children(above->branch, &count);
	double scale = (above->right - above->left) / (double)MAX(above->branch->total[0], 1);
	double right = above->left;
	autovec VEC(struct branch *) shown = {0};

	if (above->on_path && parent->depth + 1 < ui->filters.zoom_path.count) {
		for (struct branch *child = children; child < children + count; child++)
			if (child->function->id == ui->filters.zoom_path.items[parent->depth + 1])
				return push_box(ui, parent, (struct box){child, 0, COLS, true},
						stack);
		return;
	}
	for (size_t i = 0; i < count && (double)children[i].total[0] * scale >= 0.5; i++) {
		vec_push(&shown, &children[i]);
		right += (double)children[i].total[0] * scale;
	}
	vec_sort(&shown, by_name_descending);
	vec_each(child, &shown) {
		double left = right - (double)(*child)->total[0] * scale;

		if (lround(left) < lround(right))
			push_box(ui, parent, (struct box){*child, left, right}, stack);
		right = left;
	}
}

static void build(struct ui *ui, struct list *list)
{
	const struct function *root = outline_root(ui);
	autovec row_stack stack = {0};

	if (!root)
		return;

	struct row row = outline_root_row(ui, root);
	struct box box = {outline_branch(ui, root, TO_CALLEES), 0, COLS, true};

	row.item = arena_copy(&list->arena, &box, sizeof(box));
	vec_push(&stack, row);
	while (stack.count) {
		row = stack.items[--stack.count];
		list_add(list, row);
		push_children(ui, &row, &stack);
	}
}

static struct look look_of(struct ui *ui, const struct row *row)
{
	const struct box *box = row->item;
	const struct snapshot *snapshot = ui->snapshot;

	if (row == ui_selected(ui))
		return theme_look(&ui->theme, STYLE_CURSOR, STYLE_PLAIN);
	if (ui->search && search_matches(ui->search, row))
		return theme_look(&ui->theme, STYLE_MATCH, STYLE_PLAIN);
	if (box->on_path && row->depth + 1 < ui->filters.zoom_path.count)
		return theme_look(&ui->theme, STYLE_QUIET, STYLE_BAND);
	if (!snapshot_baseline(snapshot))
		return theme_flame(&ui->theme, row->function->kind, row->function->id >> 8);

	double share = snapshot_share(snapshot, 0, box->branch->total[0]);

	if (figures_change_is_noise(snapshot, box->branch->total))
		return theme_flame_change(&ui->theme, 0);
	return theme_flame_change(&ui->theme, figures_change(snapshot, box->branch->total) /
						      fmax(share * GREATEST_CHANGE, 1));
}

static void draw_box(struct ui *ui, const struct row *row, int y)
{
	struct look look = look_of(ui, row);
	struct pen line = ui_pen(ui, y);

	pen_skip(&line, left_of(row));

	struct pen pen = pen_take(&line, right_of(row) - left_of(row));
	const struct box *box = row->item;
	double share = snapshot_share(ui->snapshot, 0, box->branch->total[0]);
	autofree char *figure = xasprintf(" %.1f%%", share);

	pen_paint(&pen, look, "▏");
	if (pen_room(&pen) >= 2) {
		autofree char *name = function_label(row->function, pen_room(&pen));
		bool is_cut = text_width(name) > pen_room(&pen);

		if (is_cut && pen_room(&pen) > 3)
			name[text_fit(name, pen_room(&pen) - 1)] = '\0';
		pen_paint(&pen, look, name);
		pen_paint(&pen, look,
			  is_cut				? "…"
			  : text_width(figure) < pen_room(&pen) ? figure
								: "");
	}
	pen_repeat(&pen, look, ui->theme.colours ? " " : "_", pen_room(&pen));
}

static void draw(struct ui *ui, struct list *list)
{
	struct flame_state *state = ui_pane(ui)->state;
	size_t depth = ui_selected(ui)->depth, height = (size_t)ui->body.height;
	size_t lowest = MAX(depth, ui->filters.zoom_path.count * !list->selected) + height / 3;
	size_t deepest = 0;

	/* Scroll so that some callees of the selected box are visible. */
	vec_each(row, &list->rows)
		deepest = MAX(deepest, row->depth);
	lowest = MIN(lowest, deepest);
	state->top = MIN(state->top, deepest - MIN(height - 1, deepest));
	state->top = MIN(MAX(state->top, lowest - MIN(height - 1, lowest)), depth);
	vec_each(row, &list->rows)
		if (row->depth >= state->top && row->depth < state->top + height)
			draw_box(ui, row, ui->body.y + (int)(row->depth - state->top));
}

static void describe(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct branch *branch = ((const struct box *)row->item)->branch;

	pen_printf(pen, STYLE_WARM, "%.1f%%  ", snapshot_share(ui->snapshot, 0, branch->total[0]));
	if (snapshot_baseline(ui->snapshot))
		pen_printf(pen, STYLE_WARM, "Δ %s  ",
			   figure_change(ui->snapshot, branch->total).text);
	describe_function(ui, row->function, pen);
}

/* Returns `position` if that box has no child. */
static size_t widest_child(const struct list *list, size_t position)
{
	const struct row *rows = list->rows.items;
	size_t best = position;
	int widest = 0;

	for (size_t i = position + 1; i < list->rows.count && rows[i].depth > rows[position].depth;
	     i++) {
		int width = right_of(&rows[i]) - left_of(&rows[i]);

		if (rows[i].depth == rows[position].depth + 1 && width > widest) {
			widest = width;
			best = i;
		}
	}
	return best;
}

static size_t neighbour(const struct list *list, size_t position, bool to_right)
{
	for (size_t i = position; to_right ? ++i < list->rows.count : i-- > 0;)
		if (list->rows.items[i].depth == list->rows.items[position].depth)
			return i;
	return position;
}

static void move_vertically(struct ui *ui, bool down, size_t levels)
{
	size_t position = ui_list(ui)->cursor, before = SIZE_MAX;

	for (; levels && position != before; levels--) {
		before = position;
		position = down ? widest_child(ui_list(ui), position)
				: list_parent(ui_list(ui), position);
	}
	ui_select(ui, position);
}

/* Zooms into one call path. The other views then show all calls of its last function. */
static void zoom(struct ui *ui)
{
	const struct row *row = ui_selected(ui);
	const struct list *list = ui_list(ui);
	size_t position = list->cursor;

	if (list->rows.items[0].function != ui->snapshot->functions.items) {
		filters_zoom(ui, ACTION_ZOOM);
		return;
	}
	if (row->depth + 1 == MAX(ui->filters.zoom_path.count, 1))
		return;
	ui_select(ui, position);

	struct filters *filters = filters_change(ui);

	active_filter_remove(filters, ACTIVE_ZOOM);
	if (!row->depth)
		return;
	filters->query.through = row->function->id;
	filters_set_pattern(&filters->zoom_name, row->text);
	vec_extend(&filters->zoom_path, row->depth + 1);
	for (size_t depth = row->depth; depth; depth--, position = list_parent(list, position))
		filters->zoom_path.items[depth] = list->rows.items[position].function->id;
}

static bool act(struct ui *ui, enum action action)
{
	if (!ui_list(ui)->rows.count)
		return false;
	if (action == ACTION_UP || action == ACTION_DOWN)
		move_vertically(ui, action == ACTION_DOWN, 1);
	else if (action == ACTION_PAGE_UP || action == ACTION_PAGE_DOWN)
		move_vertically(ui, action == ACTION_PAGE_DOWN, (size_t)ui->body.height);
	else if (action == ACTION_LAST || action == ACTION_EXPAND_HOTTEST)
		move_vertically(ui, true, SIZE_MAX);
	else if (action == ACTION_EXPAND || action == ACTION_COLLAPSE)
		ui_select(ui, neighbour(ui_list(ui), ui_list(ui)->cursor, action == ACTION_EXPAND));
	else if (action == ACTION_ZOOM)
		zoom(ui);
	else
		return false;
	return true;
}

static bool handle_mouse(struct ui *ui, const struct keystroke *mouse)
{
	const struct flame_state *state = ui_pane(ui)->state;
	const struct list *list = ui_list(ui);

	for (size_t i = 0; mouse->gesture == GESTURE_PRESS && i < list->rows.count; i++) {
		const struct row *row = &list->rows.items[i];

		if (row->depth != state->top + (size_t)(mouse->y - ui->body.y) ||
		    mouse->x < left_of(row) || mouse->x >= right_of(row))
			continue;
		if (i == list->cursor)
			zoom(ui);
		else
			ui_select(ui, i);
	}
	return true;
}

const struct view flame_view = {
	.name = "Flame",
	.flags = VIEW_SHOWS_WAKERS | VIEW_SHOWS_REASONS | VIEW_WAKERS_IN_STACKS |
		 VIEW_REGROUPS_IN_PLACE | VIEW_ZOOMS_IN_PLACE | VIEW_MAGNIFIES | VIEW_SAVES_AS_SVG,
	.state_size = sizeof(struct flame_state),
	.build = build,
	.draw = draw,
	.describe = describe,
	.act = act,
	.handle_mouse = handle_mouse,
	.reveal = outline_reveal,
};
