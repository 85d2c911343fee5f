#include "core/source/probe/probe_points.h"

/* What a function's first instructions have done. */
struct entry_state {
	int64_t pushed;
	uint64_t holders[PROBED_ARGUMENTS]; /* a bit for each register that has the argument */
};

static void move_argument(const struct effect *effect, uint64_t *holders)
{
	uint64_t written = UINT64_C(1) << effect->reg & ~(UINT64_C(1) << NO_REGISTER);
	bool is_copy =
		effect->kind == EFFECT_ADD && !effect->offset && *holders >> effect->base & 1;

	*holders = is_copy ? *holders | written : *holders & ~written;
}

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
			move_argument(effect, &state->holders[i]);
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
				    .frame = {ARCH_SP, state.pushed}};
}

/* A value at the function's return, in terms of the registers before one instruction. */
struct outcome {
	enum {
		NO_RETURN, /* no path from here is known to return */
		KNOWN,
		UNKNOWN,
	} state;
	struct register_sum sum;
};

struct node_outcomes {
	struct outcome frame, result;
	bool is_visited, has_point;
};

struct result_search {
	const flow_graph *graph;
	enum result_kind kind;
	struct node_outcomes *nodes;
	probe_point_list *points;
	VEC(uint32_t) pending;
};

static bool same_outcome(struct outcome a, struct outcome b)
{
	return a.state == b.state && a.sum.reg == b.sum.reg && a.sum.offset == b.sum.offset;
}

static struct outcome either(struct outcome a, struct outcome b)
{
	if (a.state == NO_RETURN || same_outcome(a, b))
		return b;
	return b.state == NO_RETURN ? a : (struct outcome){UNKNOWN};
}

static struct outcome before_effect(const struct effect *effect, struct outcome after)
{
	if (after.state != KNOWN || after.sum.reg == NO_REGISTER || effect->kind == EFFECT_STORE ||
	    effect->reg != after.sum.reg)
		return after;
	if (effect->kind == EFFECT_CONSTANT ||
	    (effect->kind == EFFECT_ADD && effect->base != NO_REGISTER))
		return (struct outcome){KNOWN, {effect->base, after.sum.offset + effect->offset}};
	return (struct outcome){UNKNOWN};
}

static struct outcome before_node(const struct flow_node *node, struct outcome after)
{
	unsigned reg = after.sum.reg;

	if (after.state == KNOWN && reg != NO_REGISTER && reg != ARCH_SP) {
		bool is_kept = node->effects.flow == FLOW_CALL	 ? ARCH_CALLEE_SAVED >> reg & 1
			       : node->effects.flow == FLOW_NEXT ? node->traits.is_exact
								 : node->traits.is_emulated;

		if (!is_kept)
			return (struct outcome){UNKNOWN};
	}
	for (unsigned i = node->effects.count; i-- > 0;)
		after = before_effect(&node->effects.list[i], after);
	return after;
}

static struct node_outcomes outcomes_at(const struct result_search *search, uint32_t position)
{
	return position == NO_NODE ? (struct node_outcomes){0} : search->nodes[position];
}

static struct node_outcomes compute(const struct result_search *search,
				    const struct flow_node *node)
{
	const struct outcome own_frame = {KNOWN, {ARCH_SP}}, unknown = {UNKNOWN};
	enum control_flow flow = node->effects.flow;

	if (flow == FLOW_RETURN)
		return (struct node_outcomes){own_frame, {KNOWN, {ARCH_RESULT}}};
	if (flow == FLOW_TAIL_CALL && search->kind == RESULT_CLEARED)
		return (struct node_outcomes){own_frame, {KNOWN, {ARCH_ARG0}}};
	if (flow > FLOW_RETURN && flow != FLOW_TRAP)
		return (struct node_outcomes){unknown, unknown};

	struct node_outcomes next = outcomes_at(search, node->next);
	struct node_outcomes target = outcomes_at(search, node->target);

	return (struct node_outcomes){
		before_node(node, either(next.frame, target.frame)),
		search->kind == RESULT_IN_MEMORY
			? unknown
			: before_node(node, either(next.result, target.result))};
}

/* Each outcome only moves towards UNKNOWN, so this ends. */
static void compute_all(struct result_search *search)
{
	for (bool changed = true; changed;) {
		changed = false;
		for (size_t i = search->graph->count; i-- > 0;) {
			struct node_outcomes *old = &search->nodes[i];
			struct node_outcomes new = compute(search, &search->graph->items[i]);

			new.frame = either(old->frame, new.frame);
			new.result = either(old->result, new.result);
			changed |= !same_outcome(old->frame, new.frame) ||
				   !same_outcome(old->result, new.result);
			*old = new;
		}
	}
}

static bool is_known(const struct result_search *search, uint32_t position)
{
	const struct node_outcomes *node = &search->nodes[position];

	return node->frame.state == KNOWN && node->result.state == KNOWN;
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

/* The probe is on `at`, and tells the outcomes of `of`. */
static void add_point(struct result_search *search, uint32_t at, uint32_t of, uint32_t condition)
{
	const struct flow_node *node = &search->graph->items[at];

	if (at == of && search->nodes[at].has_point)
		return;
	search->nodes[at].has_point |= at == of;
	vec_push(search->points,
		 (struct probe_point){node->address, !node->traits.is_emulated, condition,
				      search->nodes[of].frame.sum, search->nodes[of].result.sum});
}

/* With nothing emulated to come, the earliest instruction is shared with the fewest paths. */
static void cover(struct result_search *search, uint32_t position)
{
	const struct flow_node *nodes = search->graph->items;
	uint32_t emulated = next_emulated(search->graph, position);

	if (emulated != NO_NODE)
		position = emulated;
	while (nodes[position].effects.flow == FLOW_NEXT && !nodes[position].traits.is_exact)
		position = nodes[position].next;
	add_point(search, position, position, CONDITION_ALWAYS);
}

/*
 * A probe on a branch costs the calls that go the other way too. It is not worth that for a
 * constant result, which is a failure.
 */
static void follow_edge(struct result_search *search, uint32_t from, uint32_t to, bool is_taken)
{
	const struct flow_node *node = &search->graph->items[from];

	if (to == NO_NODE)
		return;
	if (node->effects.flow == FLOW_BRANCH && node->traits.is_emulated && is_known(search, to) &&
	    search->nodes[to].result.sum.reg != NO_REGISTER &&
	    next_emulated(search->graph, to) == NO_NODE)
		add_point(search, from, to, is_taken ? node->traits.taken : ~node->traits.taken);
	else
		vec_push(&search->pending, to);
}

void probe_points_of_result(const flow_graph *graph, enum result_kind kind,
			    probe_point_list *points)
{
	autofree struct node_outcomes *nodes = xcalloc(graph->count, sizeof(*nodes));
	struct result_search search = {graph, kind, nodes, points};

	compute_all(&search);
	vec_push(&search.pending, 0);
	while (search.pending.count) {
		uint32_t position = search.pending.items[--search.pending.count];

		if (nodes[position].is_visited)
			continue;
		nodes[position].is_visited = true;
		if (is_known(&search, position)) {
			cover(&search, position);
		} else {
			follow_edge(&search, position, graph->items[position].next, false);
			follow_edge(&search, position, graph->items[position].target, true);
		}
	}
	vec_free(&search.pending);
}
