/* The hottest functions, each of which expands into its callers or its callees. */
#include "tui/rows/order.h"
#include "tui/rows/outline.h"
#include "tui/state/ui.h"

#define FLAGS (FIGURES_SELF | FIGURES_TREND | FIGURES_SORTED)

static struct weights weights_of(const struct row *row)
{
	const struct function *function = row->function;
	const struct branch *branch = row->item;

	if (branch)
		return (struct weights){.total = branch->total};
	return (struct weights){function->self, function->total, function->trend};
}

static void add_function(struct ui *ui, const struct function *function)
{
	struct row row = {.key = function->id, .text = function->name, .function = function};

	/* Every function has a caller, if only its process, but not always a callee. */
	if (ui->direction == TO_CALLEES &&
	    memcmp(function->self, function->total, sizeof(function->self)) == 0)
		vec_push(&ui->rows, row);
	else if (list_add_parent(ui, row, false))
		outline_add_children(ui, outline_branch(ui, function, ui->direction), ui->direction,
				     NEVER_OPEN);
}

static void build(struct ui *ui)
{
	struct pattern *filter = ui->filters.filter ? pattern_create(ui->filters.filter) : NULL;
	uint64_t greatest = 1;

	order_functions(ui);
	vec_each(listed, &ui->sorted) {
		const struct function *function = *listed;

		if (filter && !function_is_named(filter, function))
			continue;
		add_function(ui, function);
		greatest = MAX(greatest,
			       ui->sort == SORT_TOTAL ? function->total[0] : function->self[0]);
	}
	ui->bar_scale = MAX(snapshot_share(ui->snapshot, 0, greatest), 1);
	pattern_destroy(filter);
}

static void draw_heading(struct ui *ui, struct pen *pen)
{
	figures_heading(ui, FLAGS, pen);
	draw_origin_heading(ui, "FUNCTION", FLAGS, pen);
}

static void draw_row(struct ui *ui, const struct row *row, struct pen *pen)
{
	figures_draw(ui, FLAGS, weights_of(row), pen);
	if (row->item) {
		outline_draw_name(ui, row, true, pen);
		return;
	}
	draw_origin(row->function, pen);
	list_draw_guides(ui, row, pen);
	draw_function_name(row->function, row->function->always_inlined, pen);
}

/* The rows below a function mean something else now, so the cursor goes up to it. */
static void toggle_direction(struct ui *ui)
{
	struct list *list = ui_list(ui);

	ui->direction = ui->direction == TO_CALLERS ? TO_CALLEES : TO_CALLERS;
	ui->rows_are_stale = ui->reveal_children = true;
	if (!ui->rows.count)
		return;
	while (ui_selected(ui)->depth)
		list->cursor--;
	list_select(ui, list->cursor);
	list_set_expanded(list, list->selected, true);
}

static bool act(struct ui *ui, enum action action)
{
	if (action == ACTION_DIRECTION)
		toggle_direction(ui);
	return action == ACTION_DIRECTION;
}

const struct view functions_view = {
	.name = "Functions",
	.filter = FILTER_ROWS,
	.build = build,
	.draw_heading = draw_heading,
	.draw_row = draw_row,
	.act = act,
};
