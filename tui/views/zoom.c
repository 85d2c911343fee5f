/* One function with its callers and its callees together, each call with its line. */
#include "core/profile/query/waits/wait_reasons.h"
#include "tui/commands/navigation.h"
#include "tui/rows/outline.h"
#include "tui/rows/waker_rows.h"

/* Row kinds. The outline's rows use the values of enum direction. */
enum {
	ROW_FUNCTION = TO_CALLEES + 1,
	ROW_SECTION
};

static void add_section(struct ui *ui, const struct function *function, enum direction direction)
{
	struct branch *branch = outline_branch(ui, function, direction);
	struct row row = {.key = hash_combine(function->id, direction) | 1,
			  .text = direction == TO_CALLERS ? "Callers" : "Callees",
			  .item = branch,
			  .kind = ROW_SECTION};

	if (!branch->has_children) {
		row.text = direction == TO_CALLERS ? "No callers" : "No callees";
		list_add(ui_list(ui), row);
		return;
	}

	/* Start with the first child collapsed, so that both sections fit on the screen. */
	size_t count;
	struct branch *children = branch_children(branch, &count);
	uint64_t first = outline_child_key(row.key, children->function->id, children->line);

	if (!map_get(&ui_list(ui)->folds, first))
		list_set_expanded(ui_list(ui), first, false);
	if (list_add_parent(ui_list(ui), row, true))
		outline_add_children(ui, branch, direction, NEVER_OPEN);
}

static void build(struct ui *ui, struct list *list)
{
	const struct function *function = snapshot_find(ui->snapshot, ui->filters.query.through);

	if (!function)
		return;
	list_add(list, (struct row){.key = function->id,
				    .text = function->name,
				    .function = function,
				    .kind = ROW_FUNCTION});

	struct row wakers = {hash_text(function->id, "wakers") | 1, "Wakers", .kind = ROW_SECTION};

	if (has_waker_rows(ui, function) && list_add_parent(list, wakers, true))
		add_waker_rows(ui, function);
	add_section(ui, function, TO_CALLERS);
	add_section(ui, function, TO_CALLEES);
}

static void draw_row(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct function *function = row->function;
	const struct branch *branch = row->item;

	if (is_waker_row(row)) {
		draw_waker_row(ui, row, pen);
	} else if (row->kind == ROW_SECTION) {
		figures_draw(ui, (struct weights){0}, pen);
		list_draw_guides(ui_list(ui), row, pen);
		pen_text(pen, row->can_expand ? STYLE_ACCENT : STYLE_QUIET, row->text);
	} else if (row->kind == ROW_FUNCTION) {
		autofree char *reason = reason_of_function(ui->snapshot, function);

		figures_draw(ui, (struct weights){function->self, function->total}, pen);
		draw_origin(ui, function, reason, pen);
		draw_function_name(function, function->always_inlined, pen);
	} else {
		const uint64_t *self = row->kind == TO_CALLEES ? branch->self : NULL;

		figures_draw(ui, (struct weights){self, branch->total}, pen);
		outline_draw_name(ui, row, row->depth > 1, pen);
	}
}

static void describe(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct branch *branch = row->item;

	if (is_waker_row(row))
		describe_waker_row(row, pen);
	if (!row->function)
		return;
	if (branch && branch->file)
		pen_printf(pen, STYLE_ACCENT, "%s:%u  ", path_basename(branch->file), branch->line);
	describe_function(ui, row->function, pen);
}

/* Both directions are on screen, so this moves to the other section. */
static void toggle_direction(struct ui *ui)
{
	for (size_t i = 1; i <= ui_list(ui)->rows.count; i++) {
		size_t at = (ui_list(ui)->cursor + i) % ui_list(ui)->rows.count;

		if (ui_list(ui)->rows.items[at].kind == ROW_SECTION) {
			ui_select(ui, at);
			ui_list(ui)->reveal_children = true;
			return;
		}
	}
}

static bool act(struct ui *ui, enum action action)
{
	const struct row *row = ui_selected(ui);

	if (action == ACTION_DIRECTION)
		toggle_direction(ui);
	else if (action == ACTION_ZOOM && row && row->kind == ROW_FUNCTION)
		navigate_view(ui, ACTION_ANNOTATE);
	else if (action == ACTION_ZOOM && is_waker_row(row))
		zoom_to_waker(ui);
	else
		return false;
	return true;
}

const struct view zoom_view = {
	.name_column = "CALLERS AND CALLEES",
	.flags = VIEW_SHOWS_WAKERS | VIEW_SELF_COLUMN | VIEW_SHOWS_REASONS | VIEW_BY_LINE,
	.build = build,
	.draw_heading = figures_heading,
	.draw_row = draw_row,
	.describe = describe,
	.act = act,
};
