/* The hottest functions, each of which expands into its callers or its callees. */
#include "tui/commands/search_filter.h"
#include "tui/rows/order.h"
#include "tui/rows/outline.h"
#include "tui/views/view_table.h"

struct functions_state {
	bool reversed; /* rows expand in the opposite direction to the configured one */
};

static enum direction direction_of(const struct ui *ui)
{
	const struct functions_state *state = ui_pane_of(ui, &functions_view)->state;

	return state->reversed == ui->config.callees ? TO_CALLERS : TO_CALLEES;
}

static const char *direction_label(struct ui *ui)
{
	return direction_of(ui) == TO_CALLEES ? "Callers" : NULL;
}

static void add_function(struct ui *ui, const struct function *function)
{
	struct row row = {.key = function->id, .text = function->name, .function = function};
	enum direction direction = direction_of(ui);

	/* Every function has a caller, if only its process, but not always a callee. */
	if (direction == TO_CALLEES &&
	    memcmp(function->self, function->total, sizeof(function->self)) == 0)
		list_add(ui_list(ui), row);
	else if (list_add_parent(ui_list(ui), row, false))
		outline_add_children(ui, outline_branch(ui, function, direction), direction,
				     NEVER_OPEN);
}

static void build(struct ui *ui, struct list *list)
{
	struct pattern *filter = ui->filters.filter ? pattern_create(ui->filters.filter) : NULL;
	uint64_t greatest = 1;

	order_functions(ui);
	vec_each(listed, &ui->cache.sorted) {
		const struct function *function = *listed;

		if (filter && !function_is_named(filter, function))
			continue;
		add_function(ui, function);
		greatest = MAX(greatest,
			       ui->sort == SORT_TOTAL ? function->total[0] : function->self[0]);
	}
	list->full_bar = MAX(snapshot_share(ui->snapshot, 0, greatest), 1);
	pattern_destroy(filter);
}

static void draw_row(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct function *function = row->function;
	const struct branch *branch = row->item;

	if (branch) {
		figures_draw(ui, (struct weights){.total = branch->total}, pen);
		outline_draw_name(ui, row, true, pen);
		return;
	}
	figures_draw(ui, (struct weights){function->self, function->total, function->trend}, pen);
	draw_origin(function, pen);
	list_draw_guides(ui_list(ui), row, pen);
	draw_function_name(function, function->always_inlined, pen);
}

static bool act(struct ui *ui, enum action action)
{
	struct functions_state *state = ui_pane(ui)->state;
	struct list *list = ui_list(ui);

	if (action != ACTION_DIRECTION)
		return false;
	state->reversed = !state->reversed;
	ui->rows_are_stale = list->reveal_children = true;
	if (list->rows.count) {
		/* The rows under a function are about to be replaced, so select the function. */
		while (list->rows.items[list->cursor].depth)
			list->cursor--;
		ui_select(ui, list->cursor);
		list_set_expanded(list, list->selected, true);
	}
	return true;
}

const struct view functions_view = {
	.name = "Functions",
	.name_column = "FUNCTION",
	.flags = VIEW_SELF_COLUMN | VIEW_TREND_COLUMN | VIEW_SORTED,
	.filter = FILTER_ROWS,
	.state_size = sizeof(struct functions_state),
	.when_zoomed = &zoom_view,
	.build = build,
	.draw_heading = figures_heading,
	.draw_row = draw_row,
	.act = act,
	.direction_label = direction_label,
};
