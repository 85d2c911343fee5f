#include "core/source/probe/probe_points.h"

#include "core/base/map.h"

/* What a function's first instructions have done. */
struct entry_state {
	int64_t pushed;
	uint64_t holders[PROBED_ARGUMENTS]; /* a bit for each register that has the argument */
};

/* False if the instruction loses a wanted argument, or the position of the frame. */
static bool skip(const struct flow_node *node, unsigned wanted, struct entry_state *state)
{
	if (node->effects.flow != FLOW_NEXT || !node->traits.is_exact)
		return false;
	for (const struct effect *effect = node->effects.list;
	     effect < node->effects.list + node->effects.count; effect++) {
		if (effect->kind == EFFECT_STORE)
			continue;
		if (effect->reg == ARCH_SP &&
		    (effect->kind != EFFECT_ADD || effect->base != ARCH_SP))
			return false;
		if (effect->reg == ARCH_SP)
			state->pushed -= effect->offset;
		for (unsigned i = 0; i < PROBED_ARGUMENTS; i++) {
			holders_apply(effect, &state->holders[i]);
			if (wanted >> i & 1 && !state->holders[i])
				return false;
		}
	}
	return true;
}

struct probe_point probe_point_of_entry(const flow_graph *graph, unsigned wanted,
					unsigned registers[PROBED_ARGUMENTS])
{
	const struct entry_state start = {0, {1 << ARCH_ARG0, 1 << ARCH_ARG1, 1 << ARCH_ARG2}};
	const struct flow_node *node = graph->items;
	struct entry_state state = start;

	while (!node->traits.is_emulated && skip(node, wanted, &state) &&
	       !graph->items[node->next].is_target)
		node = &graph->items[node->next];
	if (!node->traits.is_emulated) {
		node = graph->items;
		state = start;
	}
	for (unsigned i = 0; i < PROBED_ARGUMENTS; i++)
		registers[i] = state.holders[i] ? __builtin_ctzll(state.holders[i]) : NO_REGISTER;
	return (struct probe_point){node->address, !node->traits.is_emulated, CONDITION_ALWAYS,
				    .frame = {ARCH_SP, state.pushed}, .size = NO_REGISTER};
}

struct point_search {
	const flow_graph *graph;
	struct node_outcomes *outcomes;
	uint64_t *holders; /* of the size; NULL if no probe is to read it */
	probe_point_list *points;
	struct map visited;    /* as keys: twice a position, plus 1 if no probe has read the size */
	VEC(uint64_t) pending; /* likewise */
	VEC(uint32_t) ends;    /* the nodes that run first after a probe has seen a result */
	bool has_failed;
};

static bool is_known(const struct point_search *search, uint32_t position)
{
	const struct node_outcomes *node = &search->outcomes[position];

	return node->frame.state == KNOWN && node->result.state == KNOWN;
}

/* A constant result is a failure, which is rare. */
static bool is_failure(const struct point_search *search, uint32_t position)
{
	return is_known(search, position) &&
	       search->outcomes[position].result.sum.reg == NO_REGISTER;
}

/* The first emulated instruction from here on that every path runs, or NO_NODE. */
static uint32_t next_emulated(const flow_graph *graph, uint32_t position)
{
	while (!graph->items[position].traits.is_emulated) {
		if (graph->items[position].effects.flow != FLOW_NEXT)
			return NO_NODE;
		position = graph->items[position].next;
	}
	return position;
}

static void visit_later(struct point_search *search, uint32_t position, bool needs_size)
{
	uint64_t key = (uint64_t)position * 2 + needs_size;

	if (position != NO_NODE && !map_get(&search->visited, key)) {
		map_put(&search->visited, key, true);
		vec_push(&search->pending, key);
	}
}

static struct probe_point point_at(struct point_search *search, uint32_t at, uint32_t of,
				   bool needs_size)
{
	const struct flow_node *node = &search->graph->items[at];
	uint64_t holders = needs_size ? search->holders[at] : 0;

	search->has_failed |= (needs_size && !holders) || search->outcomes[of].frame.state != KNOWN;
	return (struct probe_point){node->address,
				    !node->traits.is_emulated,
				    CONDITION_ALWAYS,
				    search->outcomes[of].frame.sum,
				    search->outcomes[of].result.sum,
				    .size = holders ? (unsigned)__builtin_ctzll(holders)
						    : NO_REGISTER};
}

/* The probe is on `at`, and tells the outcomes of `of`. */
static void add_result(struct point_search *search, uint32_t at, uint32_t of, uint32_t condition,
		       bool needs_size)
{
	struct probe_point point = point_at(search, at, of, needs_size);

	point.condition = condition;
	point.has_result = true;
	vec_push(search->points, point);
	vec_push(&search->ends, at == of ? search->graph->items[at].next : of);
	vec_push(&search->ends, at == of ? search->graph->items[at].target : of);
}

static void cover(struct point_search *search, uint32_t position, bool needs_size)
{
	const struct flow_node *nodes = search->graph->items;
	uint32_t emulated = next_emulated(search->graph, position);

	/* Paths join after a jump, and should share one probe if there is a cheap place for it. */
	if (emulated != NO_NODE && nodes[emulated].effects.flow == FLOW_JUMP &&
	    next_emulated(search->graph, nodes[emulated].target) != NO_NODE) {
		visit_later(search, nodes[emulated].target, needs_size);
		return;
	}
	if (emulated != NO_NODE)
		position = emulated;

	/* With nothing emulated to come, the earliest instruction is on the fewest paths. */
	while (nodes[position].effects.flow == FLOW_NEXT && !nodes[position].traits.is_exact)
		position = nodes[position].next;
	add_result(search, position, position, CONDITION_ALWAYS, needs_size);
}

/* Whether a probe at the next emulated instruction could still read all that is needed. */
static bool can_wait(const struct point_search *search, uint32_t position, bool needs_size)
{
	uint32_t emulated = next_emulated(search->graph, position);

	return emulated != NO_NODE && (!needs_size || search->holders[emulated]);
}

/* A probe on a branch costs the calls that go the other way too, so it is the last choice. */
static void follow_edge(struct point_search *search, uint32_t from, uint32_t to, bool is_taken,
			bool needs_size)
{
	const struct flow_node *node = &search->graph->items[from];
	bool is_branch = node->effects.flow == FLOW_BRANCH;

	if (to == NO_NODE)
		return;
	if (!node->traits.is_emulated || is_failure(search, to) ||
	    can_wait(search, to, needs_size)) {
		visit_later(search, to, needs_size);
	} else if (is_branch && is_known(search, to)) {
		add_result(search, from, to, is_taken ? node->traits.taken : ~node->traits.taken,
			   needs_size);
	} else {
		if (needs_size)
			vec_push(search->points, point_at(search, from, from, true));
		search->has_failed |= needs_size && is_branch;
		visit_later(search, to, false);
	}
}

static void visit(struct point_search *search, uint32_t position, bool needs_size)
{
	const struct flow_node *node = &search->graph->items[position];

	if (needs_size && is_failure(search, position))
		return;
	if (is_known(search, position)) {
		cover(search, position, needs_size);
		return;
	}
	search->has_failed |=
		needs_size && node->effects.flow > FLOW_RETURN && node->effects.flow != FLOW_TRAP;
	follow_edge(search, position, node->next, false, needs_size);
	follow_edge(search, position, node->target, true, needs_size);
}

/* A second probe that reads the size would count the call again. */
static bool may_count_twice(struct point_search *search)
{
	cleanup(map_free) struct map later = {0};

	while (search->ends.count) {
		uint32_t position = search->ends.items[--search->ends.count];

		if (position == NO_NODE || map_get(&later, search->graph->items[position].address))
			continue;
		map_put(&later, search->graph->items[position].address, true);
		vec_push(&search->ends, search->graph->items[position].next);
		vec_push(&search->ends, search->graph->items[position].target);
	}
	vec_each(point, search->points)
		if (point->size != NO_REGISTER && map_get(&later, point->address))
			return true;
	return false;
}

/* Frees the search. */
static bool run_search(struct point_search *search)
{
	visit_later(search, 0, search->holders);
	while (search->pending.count) {
		uint64_t key = search->pending.items[--search->pending.count];

		visit(search, (uint32_t)(key / 2), key % 2);
	}

	bool succeeded = !search->has_failed && !may_count_twice(search);

	free(search->outcomes);
	free(search->holders);
	map_free(&search->visited);
	vec_free(&search->pending);
	vec_free(&search->ends);
	return succeeded;
}

void probe_points_of_result(const flow_graph *graph, enum result_kind kind,
			    probe_point_list *points)
{
	run_search(&(struct point_search){graph, flow_outcomes(graph, kind), NULL, points});
}

bool probe_points_with_size(const flow_graph *graph, uint64_t end, probe_point_list *points)
{
	return run_search(&(struct point_search){graph, flow_outcomes(graph, RESULT_IN_REGISTER),
						 flow_argument_holders(graph, end), points});
}
