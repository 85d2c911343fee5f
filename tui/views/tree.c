/* Calls from the top down. A chain of single callees stays in one column. */
#include "tui/rows/outline.h"

#define OPEN_SHARE 20

static void build(struct ui *ui, struct list *list)
{
	const struct function *root = outline_root(ui);

	if (!root)
		return;

	struct row row = outline_root_row(ui, root);

	/* The root stays expanded after "collapse all", since it is useless alone. */
	row.can_expand = true;
	row.expanded = list_is_expanded(list, row.key, true) || list->unfolding;
	list_set_expanded(list, row.key, row.expanded);
	list_add(list, row);
	if (row.expanded)
		outline_add_children(ui, outline_branch(ui, root, TO_CALLEES), TO_CALLEES,
				     OPEN_SHARE);
}

static void draw_row(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct branch *branch = row->item;

	figures_draw(ui, (struct weights){branch->self, branch->total}, pen);
	outline_draw_name(ui, row, false, pen);
}

const struct view tree_view = {
	.name = "Tree",
	.name_column = "CALL TREE",
	.flags = VIEW_SHOWS_WAKERS | VIEW_WAKERS_IN_STACKS | VIEW_SELF_COLUMN | VIEW_SHOWS_REASONS |
		 VIEW_ZOOMS_IN_PLACE | VIEW_SEARCH_EXPANDS,
	.build = build,
	.draw_heading = figures_heading,
	.draw_row = draw_row,
	.reveal = outline_reveal,
};
