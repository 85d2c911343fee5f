#include "core/profile/query/call_costs.h"

#include "core/base/vec_map.h"
#include "core/model/wait.h"

enum call_role call_role_of(const struct event_info *event)
{
	if (starts_with(event->name, CALLS_PREFIX))
		return CALL_COUNT;
	return starts_with(event->name, AROUND_PREFIX) ? CALL_TIME : CALL_OTHER;
}

bool is_waker_mark(const struct function *function)
{
	return !function->is_root && (starts_with(function->name, WOKEN_BY_PREFIX) ||
				      starts_with(function->name, NO_WAKER_PREFIX));
}

bool is_in_untimed_call(const struct tables *tables, uint32_t stack)
{
	const struct frame *leaf = &tables->frames.items[tables->stacks.items[stack].frame];

	return !leaf->dso && leaf->sites &&
	       same_text(tables->functions.items[leaf->sites[0].function].name, UNTIMED_MARK);
}

/* off-cpu and wall keep their own stacks, so they are exact for every call, timed or not. */
static bool is_wait(const struct column *column)
{
	return column->event.unit == UNIT_WAIT_TIME && call_role_of(&column->event) == CALL_OTHER;
}

void call_costs_count(struct snapshot *snapshot, const struct call_samples *samples)
{
	struct call_cost *cost = map_get_pointer(&snapshot->call_costs, samples->node);

	if (!cost) {
		cost = arena_alloc(&snapshot->arena, sizeof(*cost));
		map_put_pointer(&snapshot->call_costs, samples->node, cost);
	}
	cost->calls += samples->role == CALL_COUNT ? samples->samples : 0;
	cost->timed += samples->role == CALL_TIME ? samples->samples : 0;
	for (uint32_t column = 0; column < snapshot->column_count; column++) {
		bool waits = is_wait(&snapshot->columns[column]);

		if (samples->time < snapshot->columns[column].event.opened)
			continue;
		if (samples->role == (waits ? CALL_COUNT : CALL_TIME))
			cost->measured[column] += samples->samples;
		if (column == samples->column && !waits)
			cost->weight[column] += samples->weight;
	}
}

static void add_cost(struct call_cost *sum, const struct call_cost *cost)
{
	sum->calls += cost->calls;
	sum->timed += cost->timed;
	for (uint32_t column = 0; column < COLUMNS_MAX; column++) {
		sum->weight[column] += cost->weight[column];
		sum->measured[column] += cost->measured[column];
	}
}

static int most_calls_first(const void *left, const void *right)
{
	const struct caller_cost *a = left, *b = right;

	return COMPARE(b->cost.calls, a->cost.calls)
		       ?: strcmp(a->function->name, b->function->name);
}

/* `sign` times the waits in a node and its callees. */
static struct call_cost waits_under(const struct snapshot *snapshot, uint32_t node, double sign)
{
	struct call_cost cost = {0};

	for (uint32_t i = 0; i < snapshot->column_count; i++)
		if (is_wait(&snapshot->columns[i]))
			cost.weight[i] = sign * column_value(&snapshot->columns[i],
							     node_total(snapshot, node, i));
	return cost;
}

/* Adds to the function's row, and to that of the node's caller. */
static void add_to_rows(const struct snapshot *snapshot, caller_costs *rows, struct map *by_caller,
			uint32_t node, struct call_cost cost)
{
	uint32_t parent = snapshot->nodes.items[node].parent;

	add_cost(&rows->items[0].cost, &cost);
	if (parent == ROOT_NODE)
		return;

	struct caller_cost *caller =
		vec_find_or_add(rows, by_caller, snapshot->nodes.items[parent].function,
				(struct caller_cost){node_function(snapshot, parent)});

	add_cost(&caller->cost, &cost);
}

caller_costs call_costs_of(const struct snapshot *snapshot, const struct function *function)
{
	const struct node *nodes = snapshot->nodes.items;
	cleanup(map_free) struct map by_caller = {0};
	caller_costs rows = {0};

	vec_push(&rows, (struct caller_cost){function});
	for (uint32_t node = function->first_node; node; node = nodes[node].next_of_function) {
		const struct call_cost *cost = map_get_pointer(&snapshot->call_costs, node);

		if (cost)
			add_to_rows(snapshot, &rows, &by_caller, node, *cost);
		add_to_rows(snapshot, &rows, &by_caller, node, waits_under(snapshot, node, 1));

		/* In a recursion, a wait belongs to the innermost call. */
		if (nodes[node].recurs_from)
			add_to_rows(snapshot, &rows, &by_caller, nodes[node].recurs_from,
				    waits_under(snapshot, node, -1));
	}
	qsort(rows.items + 1, rows.count - 1, sizeof(*rows.items), most_calls_first);
	while (rows.count && !vec_last(&rows).cost.calls)
		rows.count--;
	return rows;
}

static bool marks_untimed_calls(const struct snapshot *snapshot)
{
	vec_each(event, &snapshot->events)
		if (event->marks_untimed)
			return true;
	return false;
}

bool call_cost_mean(const struct snapshot *snapshot, const struct call_cost *cost, uint32_t column,
		    double *mean)
{
	/* Profiles from earlier versions mix the other events of timed and untimed calls. */
	bool is_mixed = call_role_of(&snapshot->columns[column].event) == CALL_OTHER &&
			!is_wait(&snapshot->columns[column]) && cost->timed < cost->calls &&
			!marks_untimed_calls(snapshot);

	*mean = cost->weight[column] / (double)MAX(cost->measured[column], 1);
	return cost->measured[column] && !is_mixed;
}
