/* The hottest functions, each of which expands into its callers, its callees or its wakers. */
#include "core/profile/query/waits/wait_reasons.h"
#include "tui/commands/search_filter.h"
#include "tui/commands/wait_commands.h"
#include "tui/rows/order.h"
#include "tui/rows/outline.h"
#include "tui/rows/waker_rows.h"
#include "tui/views/view_table.h"

/* Functions to prefetch ahead: in sorted order, each is a cache miss. */
#define LOOKAHEAD 16

struct functions_state {
	bool reversed;	   /* rows expand in the opposite direction to the configured one */
	bool hides_wakers; /* rows expand into calls, although wakers are on */
};

static enum direction direction_of(const struct ui *ui)
{
	const struct functions_state *state = ui_pane_of(ui, &functions_view)->state;

	return state->reversed == ui->config.callees ? TO_CALLERS : TO_CALLEES;
}

static bool expands_into_wakers(const struct ui *ui)
{
	const struct functions_state *state = ui_pane_of(ui, &functions_view)->state;

	return ui->filters.query.wakers && !state->hides_wakers && ui->snapshot &&
	       ui->snapshot->waits.column == 0;
}

/* The key leads from the wakers back to the direction that was shown before them. */
static const char *direction_label(struct ui *ui)
{
	return (direction_of(ui) == TO_CALLEES) != expands_into_wakers(ui) ? "Callers" : NULL;
}

static void add_function(struct ui *ui, const struct function *function)
{
	struct row row = {.key = function->id, .text = function->name, .function = function};
	enum direction direction = direction_of(ui);

	if (expands_into_wakers(ui) && has_waker_rows(ui, function)) {
		bool is_first = !ui_list(ui)->rows.count && !ui_list(ui)->selected;

		if (list_add_parent(ui_list(ui), row, is_first))
			add_waker_rows(ui, function);
		return;
	}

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

	/* Room for a row's callers too: moving all the rows would be a fifth of a wide expand. */
	vec_reserve(&list->rows, 2 * ui->cache.sorted.count);
	vec_each(listed, &ui->cache.sorted) {
		const struct function *function = *listed;

		if (&vec_last(&ui->cache.sorted) - listed >= LOOKAHEAD) {
			__builtin_prefetch(listed[LOOKAHEAD]);
			__builtin_prefetch(listed[LOOKAHEAD]->self);
		}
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

	if (is_waker_row(row)) {
		draw_waker_row(ui, row, pen);
		return;
	}
	if (branch) {
		figures_draw(ui, (struct weights){.total = branch->total}, pen);
		outline_draw_name(ui, row, true, pen);
		return;
	}

	autofree char *reason = reason_of_function(ui->snapshot, function);

	figures_draw(ui, (struct weights){function->self, function->total, function->trend}, pen);
	draw_main_process(ui, function, *pen);
	draw_origin(ui, function, reason, pen);
	list_draw_guides(ui_list(ui), row, pen);
	draw_function_name(function, function->always_inlined, pen);
}

static void describe(struct ui *ui, const struct row *row, struct pen *pen)
{
	if (is_waker_row(row))
		describe_waker_row(row, pen);
	else
		describe_function(ui, row->function, pen);
}

/* The rows under a function are about to be replaced, so this selects the function. */
static void expand_function(struct ui *ui)
{
	struct list *list = ui_list(ui);

	ui->rows_are_stale = list->reveal_children = true;
	if (!list->rows.count)
		return;
	while (list->rows.items[list->cursor].depth)
		list->cursor--;
	ui_select(ui, list->cursor);
	list_set_expanded(list, list->selected, true);
}

static void toggle_wakers(struct ui *ui)
{
	struct functions_state *state = ui_pane(ui)->state;
	const struct row *row = ui_selected(ui);
	bool had_waits = ui->snapshot && ui->snapshot->waits.column == 0;

	if (expands_into_wakers(ui) && (!row || row->expanded || row->depth)) {
		expand_function(ui);
		filters_change(ui)->query.wakers = false;
	} else if (waits_show_wakers(ui)) {
		state->hides_wakers = false;

		/* Another event's selection is no wait, so the heaviest wait expands instead. */
		if (had_waits)
			expand_function(ui);
	}
}

static bool act(struct ui *ui, enum action action)
{
	struct functions_state *state = ui_pane(ui)->state;

	if (action == ACTION_DIRECTION) {
		state->reversed ^= !expands_into_wakers(ui);
		state->hides_wakers = ui->filters.query.wakers;
		expand_function(ui);
	} else if (action == ACTION_WAKERS) {
		toggle_wakers(ui);
	} else if (action == ACTION_ZOOM && is_waker_row(ui_selected(ui))) {
		zoom_to_waker(ui);
	} else {
		return false;
	}
	return true;
}

const struct view functions_view = {
	.name = "Functions",
	.name_column = "FUNCTION",
	.flags = VIEW_SHOWS_WAKERS | VIEW_SELF_COLUMN | VIEW_SHOWS_REASONS | VIEW_TREND_COLUMN |
		 VIEW_SORTED | VIEW_MAIN_PROCESS,
	.filter = FILTER_ROWS,
	.state_size = sizeof(struct functions_state),
	.when_zoomed = &zoom_view,
	.build = build,
	.draw_heading = figures_heading,
	.draw_row = draw_row,
	.describe = describe,
	.act = act,
	.direction_label = direction_label,
};
