#include "core/profile/snapshot/snapshot_prefetch.h"

#define ENTRIES_AHEAD 64
#define SIBLINGS_AHEAD 5

/* The innermost call of an entry that has no node in the snapshot yet. */
struct new_call {
	const struct site *site;
	uint32_t caller; /* a folded node */
	bool is_folded;
};

static void prefetch(const void *memory)
{
	__builtin_prefetch(memory);

	/* GCC drops the calls of a function that has no other effect. */
	__asm__ volatile("");
}

static void prefetch_node(const struct folded_node *node)
{
	/* It may lie across two cache lines. */
	prefetch(node);
	prefetch(&node->generation);
}

static void prefetch_stacks(const struct folded_tree *folded, const struct entry *first,
			    const struct entry *end)
{
	const struct tables *tables = &folded->profile->tables;
	const uint32_t *of_stack = folded->of_stack.items;

	for (const struct entry *entry = first; entry < end; entry++) {
		const struct stack *stack = &tables->stacks.items[entry->stack];

		if (of_stack[entry->stack]) {
			prefetch_node(&folded->nodes.items[of_stack[entry->stack] - 1]);
		} else {
			prefetch(&tables->frames.items[stack->frame].sites);
			prefetch(&of_stack[stack->parent]);
		}
	}
}

/* False if the entry has its node, or if its frame has no name yet. */
static bool find_new_call(const struct folded_tree *folded, const struct entry *entry,
			  struct new_call *call)
{
	const struct tables *tables = &folded->profile->tables;
	const uint32_t *of_stack = folded->of_stack.items;

	call->is_folded = of_stack[entry->stack];
	if (call->is_folded) {
		const struct folded_node *node = &folded->nodes.items[of_stack[entry->stack] - 1];

		call->site = &node->site;
		call->caller = node->parent;
		return node->generation != folded->generation;
	}

	const struct stack *stack = &tables->stacks.items[entry->stack];

	call->site = tables->frames.items[stack->frame].sites;
	call->caller = MAX(of_stack[stack->parent], 1) - 1;
	return call->site;
}

static void prefetch_rows(const struct call_tree *tree, const struct new_call *call)
{
	const struct snapshot *snapshot = tree->snapshot;
	const struct folded_node *caller = &tree->folded->nodes.items[call->caller];
	uint32_t function = call->site->function;

	if (caller->generation == tree->folded->generation)
		prefetch(&snapshot->nodes.items[caller->position]);
	if (!call->is_folded && STACK_CONTENTS * (size_t)function < tree->folded->visibility.count)
		prefetch(&tree->folded->visibility.items[STACK_CONTENTS * (size_t)function]);
	if (function < tree->function_positions.count) {
		const float *trend =
			snapshot->functions.items[tree->function_positions.items[function]].trend;

		prefetch(trend);
		prefetch(&trend[TREND_BINS - 1]);
	}
}

/* Takes the first steps of each search among the caller's children. */
static void prefetch_siblings(const struct folded_tree *folded, const struct new_call *calls,
			      size_t count)
{
	const struct folded_node *nodes = folded->nodes.items;
	uint32_t at[ENTRIES_AHEAD];
	uint64_t sides[ENTRIES_AHEAD];
	size_t searches = 0;

	for (const struct new_call *call = calls; call < calls + count; call++) {
		if (call->is_folded || !nodes[call->caller].first_child)
			continue;
		at[searches] = nodes[call->caller].first_child;
		sides[searches++] = sibling_sides(folded, call->site);
	}
	for (int step = 0; step < SIBLINGS_AHEAD; step++)
		for (size_t i = 0; i < searches; i++)
			at[i] = nodes[at[i]].siblings[sides[i] >> step & 1];
	for (size_t i = 0; i < searches; i++)
		prefetch_node(&nodes[at[i]]);
}

const struct entry *prefetch_entries(const struct call_tree *tree, const struct entry *first,
				     const struct entry *end)
{
	struct new_call calls[ENTRIES_AHEAD];
	size_t count = 0;

	end = first + MIN(end - first, ENTRIES_AHEAD);
	prefetch_stacks(tree->folded, first, end);
	for (const struct entry *entry = first; entry < end; entry++) {
		if (!find_new_call(tree->folded, entry, &calls[count]))
			continue;
		prefetch(calls[count].site);
		prefetch_node(&tree->folded->nodes.items[calls[count++].caller]);
	}
	for (size_t i = 0; i < count; i++)
		prefetch_rows(tree, &calls[i]);
	prefetch_siblings(tree->folded, calls, count);
	return end;
}
