#include "core/source/probe/flow_values.h"

static bool same_outcome(struct flow_outcome a, struct flow_outcome b)
{
	return a.state == b.state && a.sum.reg == b.sum.reg && a.sum.offset == b.sum.offset;
}

static struct flow_outcome either(struct flow_outcome a, struct flow_outcome b)
{
	if (a.state == NO_RETURN || same_outcome(a, b))
		return b;
	return b.state == NO_RETURN ? a : (struct flow_outcome){UNKNOWN};
}

static struct flow_outcome before_effect(const struct effect *effect, struct flow_outcome after)
{
	if (after.state != KNOWN || after.sum.reg == NO_REGISTER || effect->kind == EFFECT_STORE ||
	    effect->reg != after.sum.reg)
		return after;
	if (effect->kind == EFFECT_CONSTANT ||
	    (effect->kind == EFFECT_ADD && effect->base != NO_REGISTER))
		return (struct flow_outcome){KNOWN,
					     {effect->base, after.sum.offset + effect->offset}};
	return (struct flow_outcome){UNKNOWN};
}

static struct flow_outcome before_node(const struct flow_node *node, struct flow_outcome after)
{
	unsigned reg = after.sum.reg;

	if (after.state == KNOWN && reg != NO_REGISTER && reg != ARCH_SP) {
		bool is_kept = node->effects.flow == FLOW_CALL	 ? ARCH_CALLEE_SAVED >> reg & 1
			       : node->effects.flow == FLOW_NEXT ? node->traits.is_exact
								 : node->traits.is_emulated;

		if (!is_kept)
			return (struct flow_outcome){UNKNOWN};
	}
	for (unsigned i = node->effects.count; i-- > 0;)
		after = before_effect(&node->effects.list[i], after);
	return after;
}

static struct node_outcomes outcomes_at(const struct node_outcomes *nodes, uint32_t position)
{
	return position == NO_NODE ? (struct node_outcomes){0} : nodes[position];
}

static struct node_outcomes compute(const struct node_outcomes *nodes, enum result_kind kind,
				    const struct flow_node *node)
{
	const struct flow_outcome own_frame = {KNOWN, {ARCH_SP}}, unknown = {UNKNOWN};
	enum control_flow flow = node->effects.flow;

	if (flow == FLOW_RETURN)
		return (struct node_outcomes){own_frame, {KNOWN, {ARCH_RESULT}}};
	if (flow == FLOW_TAIL_CALL && kind == RESULT_CLEARED)
		return (struct node_outcomes){own_frame, {KNOWN, {ARCH_ARG0}}};
	if (flow > FLOW_RETURN && flow != FLOW_TRAP)
		return (struct node_outcomes){unknown, unknown};

	struct node_outcomes next = outcomes_at(nodes, node->next);
	struct node_outcomes target = outcomes_at(nodes, node->target);

	return (struct node_outcomes){
		before_node(node, either(next.frame, target.frame)),
		kind == RESULT_IN_MEMORY ? unknown
					 : before_node(node, either(next.result, target.result))};
}

/* Each outcome only moves towards UNKNOWN, so this ends. */
struct node_outcomes *flow_outcomes(const flow_graph *graph, enum result_kind kind)
{
	struct node_outcomes *nodes = xcalloc(graph->count, sizeof(*nodes));

	for (bool changed = true; changed;) {
		changed = false;
		for (size_t i = graph->count; i-- > 0;) {
			struct node_outcomes *old = &nodes[i];
			struct node_outcomes new = compute(nodes, kind, &graph->items[i]);

			new.frame = either(old->frame, new.frame);
			new.result = either(old->result, new.result);
			changed |= !same_outcome(old->frame, new.frame) ||
				   !same_outcome(old->result, new.result);
			*old = new;
		}
	}
	return nodes;
}

void holders_apply(const struct effect *effect, uint64_t *holders)
{
	uint64_t written = UINT64_C(1) << effect->reg & ~(UINT64_C(1) << NO_REGISTER);
	bool is_copy =
		effect->kind == EFFECT_ADD && !effect->offset && *holders >> effect->base & 1;

	*holders = is_copy ? *holders | written : *holders & ~written;
}

static uint64_t holders_after(const struct flow_node *node, uint64_t holders)
{
	if (node->effects.flow == FLOW_CALL)
		return node->is_local_call ? holders & ARCH_CALLEE_SAVED : 0;
	if (node->effects.flow == FLOW_NEXT ? !node->traits.is_exact : !node->traits.is_emulated)
		return 0;
	for (unsigned i = 0; i < node->effects.count; i++)
		if (node->effects.list[i].kind != EFFECT_STORE)
			holders_apply(&node->effects.list[i], &holders);
	return holders;
}

/* Returns whether the set changed. */
static bool narrow(uint64_t *holders, uint32_t position, uint64_t allowed)
{
	if (position == NO_NODE || !(holders[position] & ~allowed))
		return false;
	holders[position] &= allowed;
	return true;
}

uint64_t *flow_argument_holders(const flow_graph *graph, uint64_t end)
{
	uint64_t *holders = xcalloc(graph->count, sizeof(*holders));

	for (size_t i = 0; i < graph->count; i++)
		if (graph->items[i].address >= graph->items->address &&
		    graph->items[i].address < end)
			holders[i] = i ? (UINT64_C(1) << NO_REGISTER) - 1 : 1 << ARCH_ARG0;
	for (bool changed = true; changed;) {
		changed = false;
		for (size_t i = 0; i < graph->count; i++) {
			uint64_t after = holders_after(&graph->items[i], holders[i]);

			changed |= narrow(holders, graph->items[i].next, after);
			changed |= narrow(holders, graph->items[i].target, after);
		}
	}
	return holders;
}
