#include "core/profile/query/call_costs.h"

#include "core/base/vec_map.h"
#include "core/model/wait.h"
#include "core/profile/store/fold.h"

/* A mean is unknown if this fraction of it may be missing. */
#define UNPLACED_MAX 0.05

enum call_role call_role_of(const struct event_info *event)
{
	if (starts_with(event->name, CALLS_PREFIX))
		return CALL_COUNT;
	return starts_with(event->name, AROUND_PREFIX) ? CALL_TIME : CALL_OTHER;
}

bool is_in_untimed_call(const struct tables *tables, uint32_t stack)
{
	const struct frame *leaf = &tables->frames.items[tables->stacks.items[stack].frame];

	return !leaf->dso && leaf->sites &&
	       same_text(tables->functions.items[leaf->sites[0].function].name, UNTIMED_MARK);
}

/* The samples that end at one node. */
struct node_cost {
	uint64_t calls, timed;
	bool has_durations;

	/* By column. Only the calls made since its event was opened count. */
	uint64_t calls_since[COLUMNS_MAX], timed_since[COLUMNS_MAX];
	double weight[COLUMNS_MAX];
	double in_timed_calls[COLUMNS_MAX]; /* of `weight`, as its labels tell */
};

static bool is_wait(const struct column *column)
{
	return column->event.unit == UNIT_WAIT_TIME && call_role_of(&column->event) == CALL_OTHER;
}

void call_costs_count(struct snapshot *snapshot, const struct call_samples *samples)
{
	struct node_cost *cost = map_get_pointer(&snapshot->call_costs, samples->node);
	uint64_t calls = samples->role == CALL_COUNT ? samples->samples : 0;
	uint64_t timed = samples->role == CALL_TIME ? samples->samples : 0;

	if (!cost) {
		cost = arena_alloc(&snapshot->arena, sizeof(*cost));
		map_put_pointer(&snapshot->call_costs, samples->node, cost);
	}
	cost->calls += calls;
	cost->timed += timed;
	cost->has_durations |= timed && label_amount(samples->labels, LABEL_KEY_DURATION);
	for (uint32_t column = 0; column < snapshot->column_count; column++) {
		if (samples->time < snapshot->columns[column].event.opened)
			continue;
		cost->calls_since[column] += calls;
		cost->timed_since[column] += timed;
		if (column != samples->column)
			continue;
		cost->weight[column] += samples->weight;
		if (samples->role == CALL_TIME ||
		    label_amount(samples->labels, LABEL_KEY_CALL_DURATION))
			cost->in_timed_calls[column] += samples->weight;
	}
}

/*
 * Without durations, as in an older recording, no label tells which samples were in timed calls.
 * Waits then count by their stacks alone, for every call.
 */
static struct call_cost cost_at(const struct snapshot *snapshot, const struct node_cost *node,
				bool has_durations)
{
	struct call_cost cost = {node->calls, node->timed};

	for (uint32_t i = 0; i < snapshot->column_count; i++) {
		bool in_every_call = !has_durations && is_wait(&snapshot->columns[i]);

		cost.weight[i] = has_durations ? node->in_timed_calls[i] : node->weight[i];
		cost.measured[i] = in_every_call ? node->calls_since[i] : node->timed_since[i];
	}
	return cost;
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

uint64_t call_count_of(const struct snapshot *snapshot, const struct function *function)
{
	uint64_t calls = 0;

	for (uint32_t node = function->first_node; node;
	     node = snapshot->nodes.items[node].next_of_function) {
		const struct node_cost *cost = map_get_pointer(&snapshot->call_costs, node);

		calls = add_saturating(calls, cost ? cost->calls : 0);
	}
	return calls;
}

/* The function's innermost frame in the node's stack, not counting a waker's frames; or 0. */
static uint32_t enclosing_call(const struct snapshot *snapshot, const struct function *function,
			       uint32_t node)
{
	uint32_t call = 0;

	for (; node != ROOT_NODE; node = snapshot->nodes.items[node].parent) {
		if (starts_waker_part(node_function(snapshot, node)->name))
			call = 0;
		else if (!call && node_function(snapshot, node) == function)
			call = node;
	}
	return call;
}

/* Adds to the function's row, and to that of the node's caller. */
static void add_to_rows(const struct snapshot *snapshot, caller_costs *rows, struct map *by_caller,
			uint32_t node, const struct call_cost *cost)
{
	uint32_t parent = snapshot->nodes.items[node].parent;

	add_cost(&rows->items[0].cost, cost);
	if (parent == ROOT_NODE)
		return;

	struct caller_cost *caller =
		vec_find_or_add(rows, by_caller, snapshot->nodes.items[parent].function,
				(struct caller_cost){node_function(snapshot, parent)});

	add_cost(&caller->cost, cost);
}

/*
 * A sample in a call may lack the function's frame: its stack is cut or missing, or there was a
 * tail call. A row that has all of the calls takes such samples, and any other is in doubt.
 */
static void add_unplaced(caller_costs *rows, const struct call_cost *elsewhere)
{
	uint64_t all_timed = rows->items[0].cost.timed + elsewhere->timed;

	vec_each(row, rows) {
		double *sums = row->cost.timed == all_timed ? row->cost.weight : row->cost.unplaced;

		for (uint32_t column = 0; column < COLUMNS_MAX; column++)
			sums[column] += elsewhere->weight[column];
	}
}

caller_costs call_costs_of(const struct snapshot *snapshot, const struct function *function)
{
	cleanup(map_free) struct map by_caller = {0};
	struct call_cost elsewhere = {0};
	caller_costs rows = {0};
	bool has_durations = false;

	if (!call_count_of(snapshot, function))
		return rows;
	vec_push(&rows, (struct caller_cost){function});
	map_each(slot, &snapshot->call_costs)
		has_durations |= ((const struct node_cost *)slot->pointer)->has_durations;
	map_each(slot, &snapshot->call_costs) {
		struct call_cost cost = cost_at(snapshot, slot->pointer, has_durations);
		uint32_t node = (uint32_t)slot->key,
			 call = enclosing_call(snapshot, function, node);

		/* If the timed function is hidden, its calls are spread over other functions. */
		if (call != node && (cost.calls || cost.timed))
			elsewhere.timed += cost.timed;
		else if (call)
			add_to_rows(snapshot, &rows, &by_caller, call, &cost);
		else
			add_cost(&elsewhere, &cost);
	}
	if (has_durations)
		add_unplaced(&rows, &elsewhere);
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
	return cost->measured[column] && !is_mixed &&
	       cost->unplaced[column] <= UNPLACED_MAX * cost->weight[column];
}
