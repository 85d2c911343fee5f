#include "core/source/probe/flow_graph.h"

#include "core/base/map.h"
#include "symbols/dso/eh_frame.h"
#include "symbols/lookup.h"

#define NODES_MAX 16384

/* An assertion's handler is passed its text and its file, at least. */
#define STRINGS_OF_ASSERTION 2

static struct code code_at(const struct dso *dso, uint64_t address)
{
	struct reader bytes = dso_bytes_at(dso, address);

	return (struct code){bytes.data, 0, bytes.size, address};
}

static struct effects effects_at(const struct dso *dso, uint64_t address)
{
	struct code code = code_at(dso, address);

	return code.after ? arch_effects(&code) : (struct effects){0};
}

static bool is_stub(const struct dso *dso, uint64_t address)
{
	struct code code = code_at(dso, address);

	return code.after && arch_is_stub(&code);
}

static bool never_returns(struct dso *dso, uint64_t address)
{
	struct effects effects = effects_at(dso, address);
	struct eh_frame_entry range;

	if (effects.flow == FLOW_TRAP)
		return true;
	if (!eh_frame_find(dso_eh_frame(dso), address, &range))
		return false;
	for (uint64_t at = range.start; at < range.end; at += effects.size) {
		effects = effects_at(dso, at);

		bool jumps = effects.flow == FLOW_BRANCH || effects.flow == FLOW_JUMP;

		if (!effects.size || (effects.flow >= FLOW_RETURN && effects.flow != FLOW_TRAP) ||
		    (jumps && (effects.target < range.start || effects.target >= range.end)))
			return false;
	}
	return true;
}

/* `strings` is how many addresses were loaded just before the call. */
static bool call_returns(struct dso *dso, const struct flow_node *call, unsigned strings)
{
	uint64_t next = call->address + call->effects.size;
	struct eh_frame_entry range;

	if (eh_frame_find(dso_eh_frame(dso), call->address, &range) && next >= range.end)
		return false;
	if (strings >= STRINGS_OF_ASSERTION && effects_at(dso, next).is_padding)
		return false;
	return !call->effects.target || !never_returns(dso, call->effects.target);
}

static void decode(const struct dso *dso, uint64_t memset_address, struct flow_node *node)
{
	struct code code = code_at(dso, node->address);

	node->effects = effects_at(dso, node->address);
	if (!node->effects.size) {
		node->effects.flow = FLOW_INDIRECT;
		return;
	}
	node->traits = probe_traits_of(&code, &node->effects);
	node->is_local_call = node->effects.flow == FLOW_CALL && node->effects.target &&
			      !is_stub(dso, node->effects.target);
	if (node->effects.flow == FLOW_JUMP &&
	    (node->effects.target == memset_address || is_stub(dso, node->effects.target)))
		node->effects.flow = FLOW_TAIL_CALL;
}

struct graph_builder {
	struct dso *dso;
	flow_graph *graph;
	uint64_t memset_address;
	struct map positions;  /* by address, plus one */
	VEC(unsigned) strings; /* by position: the addresses loaded since the last branch */
};

static uint32_t node_at(struct graph_builder *builder, uint64_t address, unsigned strings)
{
	if (!map_get(&builder->positions, address)) {
		vec_push(builder->graph,
			 (struct flow_node){address, .next = NO_NODE, .target = NO_NODE});
		vec_push(&builder->strings, strings);
		map_put(&builder->positions, address, builder->graph->count);
	}
	return (uint32_t)map_get(&builder->positions, address) - 1;
}

static void add_successors(struct graph_builder *builder, size_t position)
{
	struct flow_node node = builder->graph->items[position];
	unsigned strings = builder->strings.items[position];

	decode(builder->dso, builder->memset_address, &node);

	enum control_flow flow = node.effects.flow;

	if (flow == FLOW_NEXT || flow == FLOW_BRANCH ||
	    (flow == FLOW_CALL && call_returns(builder->dso, &node, strings)))
		node.next = node_at(builder, node.address + node.effects.size,
				    flow == FLOW_NEXT ? strings + node.traits.loads_address : 0);
	if (flow == FLOW_BRANCH || flow == FLOW_JUMP)
		node.target = node_at(builder, node.effects.target, 0);
	builder->graph->items[position] = node;
	if (node.target != NO_NODE)
		builder->graph->items[node.target].is_target = true;
}

bool flow_graph_build(struct dso *dso, uint64_t entry, uint64_t memset_address, flow_graph *graph)
{
	struct graph_builder builder = {dso, graph, memset_address};

	node_at(&builder, entry, 0);
	for (size_t i = 0; i < graph->count && graph->count <= NODES_MAX; i++)
		add_successors(&builder, i);
	map_free(&builder.positions);
	vec_free(&builder.strings);
	return graph->count <= NODES_MAX;
}
