#include "core/profile/query/branch.h"

#include "core/base/search.h"
#include "core/base/vec_map.h"

struct branch_tree {
	const struct snapshot *snapshot;
	enum direction direction;
	struct arena arena; /* of every branch but the root, and their parts */
	VEC(struct branch_part) root_parts;

	/* For callers. An origin is one of the root function's nodes. */
	VEC(uint32_t) origin_nodes;
	VEC(uint64_t) origin_selves; /* by origin and column */
	VEC(uint64_t) origin_totals; /* the same; without deeper calls of the function */
};

uint32_t branch_innermost(const struct branch *branch, struct branch_part part)
{
	const struct branch_tree *tree = branch->tree;

	return tree->direction == TO_CALLERS ? tree->origin_nodes.items[part.origin] : part.node;
}

uint64_t branch_part_total(const struct branch *branch, struct branch_part part, uint32_t column)
{
	const struct branch_tree *tree = branch->tree;
	size_t columns = tree->snapshot->weight_count;

	return tree->direction == TO_CALLERS
		       ? tree->origin_totals.items[part.origin * columns + column]
		       : node_total(tree->snapshot, part.node, column);
}

static uint64_t part_self(const struct branch_tree *tree, struct branch_part part, uint32_t column)
{
	size_t columns = tree->snapshot->weight_count;

	return tree->direction == TO_CALLERS
		       ? tree->origin_selves.items[part.origin * columns + column]
		       : node_self(tree->snapshot, part.node, column);
}

static bool leads_further(const struct branch_tree *tree, uint32_t position)
{
	const struct node *node = &tree->snapshot->nodes.items[position];

	return (tree->direction == TO_CALLERS ? node->parent : node->first_child) != ROOT_NODE;
}

/* The branch must have room for it. */
static void add_part(struct branch *branch, struct branch_part part)
{
	for (uint32_t column = 0; column < branch->tree->snapshot->weight_count; column++) {
		branch->self[column] += part_self(branch->tree, part, column);
		branch->total[column] += branch_part_total(branch, part, column);
	}
	branch->parts.items[branch->parts.count++] = part;
}

/* A binary search: a function's nodes are listed in descending order. */
static size_t origin_of(const struct branch_tree *tree, uint32_t node)
{
	return count_leading(at, tree->origin_nodes.count, tree->origin_nodes.items[at] > node);
}

static void start_callers(struct branch *root)
{
	struct branch_tree *tree = root->tree;
	const struct snapshot *snapshot = tree->snapshot;
	const struct node *nodes = snapshot->nodes.items;
	uint32_t columns = snapshot->weight_count;

	for (uint32_t at = root->function->first_node; at; at = nodes[at].next_of_function) {
		vec_push(&tree->origin_nodes, at);
		for (uint32_t column = 0; column < columns; column++) {
			vec_push(&tree->origin_selves, node_self(snapshot, at, column));
			vec_push(&tree->origin_totals, node_total(snapshot, at, column));
		}
	}
	for (uint32_t origin = 0; origin < tree->origin_nodes.count; origin++) {
		uint32_t at = tree->origin_nodes.items[origin];
		size_t outer = nodes[at].recurs_from ? origin_of(tree, nodes[at].recurs_from) : 0;
		uint64_t any = 0;

		/* Deeper calls come first, so their weight is already subtracted. */
		for (uint32_t column = 0; column < columns; column++) {
			any |= tree->origin_totals.items[(size_t)origin * columns + column];
			if (nodes[at].recurs_from)
				tree->origin_totals.items[outer * columns + column] -=
					node_total(snapshot, at, column);
		}
		if (any)
			vec_push(&tree->root_parts, (struct branch_part){at, origin});
	}
}

static void start_callees(struct branch *root)
{
	const struct snapshot *snapshot = root->tree->snapshot;
	const struct node *nodes = snapshot->nodes.items;

	if (root->function == snapshot->functions.items)
		vec_push(&root->tree->root_parts, (struct branch_part){ROOT_NODE});
	for (uint32_t at = root->function->first_node; at; at = nodes[at].next_of_function)
		if (!nodes[at].recurs_from)
			vec_push(&root->tree->root_parts, (struct branch_part){at});
}

struct branch *branch_create(const struct snapshot *snapshot, const struct function *function,
			     enum direction direction)
{
	struct branch *root = xnew(struct branch);

	root->function = function;
	root->tree = xnew(struct branch_tree);
	root->tree->snapshot = snapshot;
	root->tree->direction = direction;
	if (direction == TO_CALLERS)
		start_callers(root);
	else
		start_callees(root);
	root->parts.items = root->tree->root_parts.items;
	vec_each(part, &root->tree->root_parts) {
		add_part(root, *part);
		root->has_children = root->has_children || leads_further(root->tree, part->node);
	}
	return root;
}

void branch_destroy(struct branch *root)
{
	if (!root)
		return;
	arena_free(&root->tree->arena);
	vec_free(&root->tree->root_parts);
	vec_free(&root->tree->origin_selves);
	vec_free(&root->tree->origin_totals);
	vec_free(&root->tree->origin_nodes);
	free(root->tree);
	free(root);
}

/* One step from a part of the expanded branch, with all that is needed of the scattered nodes. */
struct call {
	struct branch_part reached; /* the caller or the callee */
	uint32_t function, file, line;
	bool inlined, leads_further;
	uint32_t group;
};

/* The calls that will be one child. There can be thousands, and a branch is too large to sort. */
struct call_group {
	uint64_t total; /* of column 0 */
	const char *name;
	uint32_t function, line;
	uint32_t number; /* its position before sorting */
	uint32_t call_count;
};

struct expansion {
	const struct snapshot *snapshot;
	VEC(struct call) calls;
	VEC(struct call_group) groups;
	VEC(uint64_t) totals; /* by group's number and column */
};

static void expansion_free(struct expansion *expansion)
{
	vec_free(&expansion->calls);
	vec_free(&expansion->groups);
	vec_free(&expansion->totals);
}

static void add_call(struct expansion *expansion, const struct branch_tree *tree, uint32_t callee,
		     struct branch_part reached)
{
	const struct node *nodes = tree->snapshot->nodes.items;

	/* The root has no line, so this merges a function's lines. */
	const struct node *caller =
		&nodes[tree->snapshot->query.source_lines ? ROOT_NODE : nodes[callee].parent];

	vec_push(&expansion->calls,
		 (struct call){reached, nodes[reached.node].function, caller->file, caller->line,
			       nodes[callee].inlined, leads_further(tree, reached.node)});
}

static void list_calls(struct expansion *expansion, const struct branch *branch)
{
	const struct branch_tree *tree = branch->tree;
	const struct node *nodes = tree->snapshot->nodes.items;

	vec_reserve(&expansion->calls, branch->parts.count);
	vec_each(part, &branch->parts) {
		const struct node *node = &nodes[part->node];

		if (tree->direction == TO_CALLEES)
			for (uint32_t at = node->first_child; at; at = nodes[at].next_sibling)
				add_call(expansion, tree, at, (struct branch_part){at});
		else if (node->parent != ROOT_NODE)
			add_call(expansion, tree, part->node,
				 (struct branch_part){node->parent, part->origin});
	}
}

static void group_calls(struct expansion *expansion, const struct branch *branch)
{
	const struct snapshot *snapshot = expansion->snapshot;
	cleanup(map_free) struct map positions = {0};
	size_t columns = snapshot->weight_count;

	vec_each(call, &expansion->calls) {
		struct call_group *group = vec_find_or_add(
			&expansion->groups, &positions,
			hash_combine(pair_key(call->file, call->line), call->function),
			(struct call_group){.line = call->line,
					    .function = call->function,
					    .number = (uint32_t)expansion->groups.count});

		call->group = group->number;
		group->call_count++;
	}
	vec_extend(&expansion->totals, expansion->groups.count * columns);
	vec_each(call, &expansion->calls)
		for (uint32_t column = 0; column < columns; column++)
			expansion->totals.items[call->group * columns + column] +=
				branch_part_total(branch, call->reached, column);
	vec_each(group, &expansion->groups) {
		group->total = expansion->totals.items[group->number * columns];
		group->name = snapshot->functions.items[group->function].name;
	}
}

static int heavier_group(const void *left, const void *right, void *context)
{
	const struct call_group *a = left, *b = right;
	const struct expansion *expansion = context;
	const uint64_t *totals = expansion->totals.items;
	size_t columns = expansion->snapshot->weight_count;
	int order = COMPARE(b->total, a->total);

	for (size_t column = 1; !order && column < columns; column++)
		order = COMPARE(totals[b->number * columns + column],
				totals[a->number * columns + column]);
	order = order ?: strcmp(a->name, b->name);
	return order ?: COMPARE(a->line, b->line) ?: COMPARE(a->number, b->number);
}

static void make_children(const struct expansion *expansion, struct branch *branch)
{
	const struct snapshot *snapshot = expansion->snapshot;
	struct arena *arena = &branch->tree->arena;
	struct branch_part *parts = arena_alloc(arena, expansion->calls.count * sizeof(*parts));
	autofree uint32_t *positions = xcalloc(expansion->groups.count, sizeof(*positions));

	branch->children = arena_alloc(arena, expansion->groups.count * sizeof(*branch->children));
	vec_each(group, &expansion->groups) {
		struct branch *child = &branch->children[branch->child_count];

		positions[group->number] = branch->child_count++;
		child->tree = branch->tree;
		child->inlined = true;
		child->parts.items = parts;
		parts += group->call_count;
	}
	vec_each(call, &expansion->calls) {
		struct branch *child = &branch->children[positions[call->group]];

		child->function = &snapshot->functions.items[call->function];
		child->file = snapshot->files.items[call->file];
		child->line = call->line;
		child->inlined &= call->inlined;
		child->has_children |= call->leads_further;
		add_part(child, call->reached);
	}
}

static void expand(struct branch *branch)
{
	cleanup(expansion_free) struct expansion expansion = {branch->tree->snapshot};

	branch->expanded = true;
	list_calls(&expansion, branch);
	if (!expansion.calls.count)
		return;
	group_calls(&expansion, branch);
	qsort_r(expansion.groups.items, expansion.groups.count, sizeof(*expansion.groups.items),
		heavier_group, &expansion);
	make_children(&expansion, branch);
}

struct branch *branch_children(struct branch *branch, size_t *count)
{
	if (!branch->expanded)
		expand(branch);
	*count = branch->child_count;
	return branch->children;
}
