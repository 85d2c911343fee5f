/* Calls from the top down. A chain of only children stays in one column. */
#include "tui/rows/outline.h"
#include "tui/state/ui.h"

#define FLAGS FIGURES_SELF
#define OPEN_SHARE 20

static void build(struct ui *ui)
{
	const struct function *root = outline_root(ui);

	if (!root)
		return;

	struct row row = outline_root_row(ui, root);

	/* Even with all collapsed: the root alone says nothing. */
	row.can_expand = true;
	row.expanded = list_is_expanded(ui_list(ui), row.key, true) || ui_list(ui)->unfolding;
	list_set_expanded(ui_list(ui), row.key, row.expanded);
	vec_push(&ui->rows, row);
	if (row.expanded)
		outline_add_children(ui, outline_branch(ui, root, TO_CALLEES), TO_CALLEES,
				     OPEN_SHARE);
}

static void draw_heading(struct ui *ui, struct pen *pen)
{
	figures_heading(ui, FLAGS, pen);
	draw_origin_heading(ui, "CALL TREE", FLAGS, pen);
}

static void draw_row(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct branch *branch = row->item;

	figures_draw(ui, FLAGS, (struct weights){branch->self, branch->total}, pen);
	outline_draw_name(ui, row, false, pen);
}

const struct view tree_view = {
	.name = "Tree",
	.build = build,
	.draw_heading = draw_heading,
	.draw_row = draw_row,
	.reveal = outline_reveal,
};
