#include "core/profile/query/branch.h"

#include "core/base/search.h"
#include "core/base/vec_map.h"

struct branch_tree {
	const struct snapshot *snapshot;
	enum direction direction;

	/* For callers. An origin is one of the root function's nodes. */
	VEC(uint32_t) origin_nodes;
	VEC(uint64_t)
	origin_totals; /* by origin and column; without deeper calls of the function */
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

static void add_part(struct branch *branch, struct branch_part part)
{
	const struct snapshot *snapshot = branch->tree->snapshot;
	const struct node *node = &snapshot->nodes.items[part.node];
	bool to_callers = branch->tree->direction == TO_CALLERS;
	uint32_t innermost = branch_innermost(branch, part);

	for (uint32_t column = 0; column < snapshot->weight_count; column++) {
		branch->self[column] += node_self(snapshot, innermost, column);
		branch->total[column] += branch_part_total(branch, part, column);
	}
	branch->has_children |= (to_callers ? node->parent : node->first_child) != ROOT_NODE;
	vec_push(&branch->parts, part);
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
		for (uint32_t column = 0; column < columns; column++)
			vec_push(&tree->origin_totals, node_total(snapshot, at, column));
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
			add_part(root, (struct branch_part){at, origin});
	}
}

static void start_callees(struct branch *root)
{
	const struct snapshot *snapshot = root->tree->snapshot;
	const struct node *nodes = snapshot->nodes.items;

	if (root->function == snapshot->functions.items)
		add_part(root, (struct branch_part){ROOT_NODE});
	for (uint32_t at = root->function->first_node; at; at = nodes[at].next_of_function)
		if (!nodes[at].recurs_from)
			add_part(root, (struct branch_part){at});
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
	return root;
}

void branch_destroy(struct branch *root)
{
	/* No recursion: a tree can be as deep as a stack. */
	autovec VEC(struct branch) pending = {0};

	if (!root)
		return;
	vec_push(&pending, *root);
	while (pending.count) {
		struct branch branch = pending.items[--pending.count];

		vec_each(child, &branch.children)
			vec_push(&pending, *child);
		vec_free(&branch.children);
		vec_free(&branch.parts);
	}
	vec_free(&root->tree->origin_totals);
	vec_free(&root->tree->origin_nodes);
	free(root->tree);
	free(root);
}

/* Merges one call into the matching child. `reached` is the caller or the callee. */
static void add_call(struct branch *branch, struct map *positions, uint32_t callee,
		     struct branch_part reached)
{
	const struct snapshot *snapshot = branch->tree->snapshot;
	const struct node *nodes = snapshot->nodes.items;

	/* The root has no line, so this merges a function's lines. */
	const struct node *caller =
		&nodes[snapshot->query.source_lines ? ROOT_NODE : nodes[callee].parent];
	uint64_t key =
		hash_combine(pair_key(caller->file, caller->line), nodes[reached.node].function);
	struct branch *child =
		vec_find_or_add(&branch->children, positions, key,
				(struct branch){.function = node_function(snapshot, reached.node),
						.file = snapshot->files.items[caller->file],
						.line = caller->line,
						.inlined = true,
						.tree = branch->tree});

	child->inlined &= nodes[callee].inlined;
	add_part(child, reached);
}

static int heavier_branch(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;

	for (size_t column = 0; column < COLUMNS_MAX; column++)
		if (a->total[column] != b->total[column])
			return COMPARE(b->total[column], a->total[column]);
	return strcmp(a->function->name, b->function->name) ?: COMPARE(a->line, b->line);
}

static void expand(struct branch *branch)
{
	const struct node *nodes = branch->tree->snapshot->nodes.items;
	cleanup(map_free) struct map positions = {0};

	/* A function can have thousands of callers, and a branch is large to copy. */
	vec_reserve(&branch->children,
		    MIN(branch->parts.count, branch->tree->snapshot->functions.count));
	vec_each(part, &branch->parts) {
		const struct node *node = &nodes[part->node];

		if (branch->tree->direction == TO_CALLEES)
			for (uint32_t at = node->first_child; at; at = nodes[at].next_sibling)
				add_call(branch, &positions, at, (struct branch_part){at});
		else if (node->parent != ROOT_NODE)
			add_call(branch, &positions, part->node,
				 (struct branch_part){node->parent, part->origin});
	}
	vec_trim(&branch->children);
	vec_sort(&branch->children, heavier_branch);
	branch->expanded = true;
}

struct branch *branch_children(struct branch *branch, size_t *count)
{
	if (!branch->expanded)
		expand(branch);
	*count = branch->children.count;
	return branch->children.items;
}
