#include "core/profile/query/call_tree.h"

#include "core/base/vec_map.h"
#include "core/profile/query/grouping.h"
#include "core/profile/query/library_labels.h"

/* In functions_by_name: several script functions have this key, so it matches none. */
#define AMBIGUOUS UINT64_MAX

#define ROOTS_EXPECTED 256

static const char *copy_text(struct call_tree *tree, const char *text)
{
	return arena_strdup(&tree->snapshot->arena, text);
}

static uint32_t root_function(struct call_tree *tree, const char *name, function_id id)
{
	struct snapshot *snapshot = tree->snapshot;
	struct function *root =
		vec_find_or_add(&snapshot->functions, &tree->root_functions, id,
				(struct function){id, copy_text(tree, name), .library = "",
						  .kind = CODE_MARK, .is_root = true});

	root->signature = root->name;
	vec_extend(&tree->function_rows, snapshot->functions.count);
	return (uint32_t)(root - snapshot->functions.items);
}

/* The caller sets its file and line. */
static uint32_t add_node(struct snapshot *snapshot, uint32_t parent, uint32_t function)
{
	uint32_t position = (uint32_t)snapshot->nodes.count;

	vec_push(&snapshot->nodes, (struct node){0});
	vec_extend(&snapshot->selves, snapshot->nodes.count * snapshot->weight_count);

	struct node *nodes = snapshot->nodes.items;

	nodes[position].parent = parent;
	nodes[position].function = function;
	nodes[position].next_sibling = nodes[parent].first_child;
	nodes[parent].first_child = position;
	return position;
}

void call_tree_init(struct call_tree *tree, struct snapshot *snapshot, struct folded_tree *folded,
		    const struct pattern *listed_libraries)
{
	*tree = (struct call_tree){snapshot, folded, listed_libraries};

	/* The trees are mostly of one size, and growing a large one copies it many times. */
	vec_reserve(&snapshot->nodes, folded->nodes.capacity);
	vec_reserve(&snapshot->selves, folded->nodes.capacity * snapshot->weight_count);
	vec_reserve(&snapshot->functions, folded->profile->tables.functions.count + ROOTS_EXPECTED);
	add_node(snapshot, ROOT_NODE, root_function(tree, "all", 1));
	vec_push(&snapshot->files, NULL);
}

void call_tree_free(struct call_tree *tree)
{
	vec_free(&tree->function_positions);
	vec_free(&tree->function_rows);
	map_free(&tree->root_functions);
	map_free(&tree->library_rows);
	map_free(&tree->files);
	map_free(&tree->shared_nodes);
	map_free(&tree->root_nodes);
	map_free(&tree->functions_by_name);
	map_free(&tree->libraries_by_name);
	map_free(&tree->nodes_by_call);
	vec_free(&tree->path);
}

uint32_t call_tree_root(struct call_tree *tree, uint32_t parent, const char *name)
{
	uint32_t function = root_function(tree, name, root_function_id(name));
	uint32_t position = (uint32_t)map_get(&tree->root_nodes, pair_key(parent, function));

	if (!position) {
		position = add_node(tree->snapshot, parent, function);
		map_put(&tree->root_nodes, pair_key(parent, function), position);
	}
	return position;
}

/* Returns the row plus one, or 0. Binaries of the same name share a row, as their functions do. */
static uint32_t library_row(struct call_tree *tree, const struct library_info *library,
			    const char *identity)
{
	if (!library->name[0])
		return 0;

	const struct library_row *row = vec_find_or_add(
		&tree->snapshot->libraries, &tree->library_rows, (uintptr_t)identity,
		(struct library_row){{copy_text(tree, library->name),
				      copy_text(tree, library->path),
				      copy_text(tree, library->build_id)},
				     copy_text(tree, identity)});

	return (uint32_t)(row - tree->snapshot->libraries.items) + 1;
}

static uint64_t call_key(const struct node *node)
{
	return hash_combine(pair_key(node->file, node->line * 2U + node->inlined),
			    pair_key(node->parent, node->function));
}

static uint64_t script_key(const char *name, const char *path)
{
	return hash_text(hash_text(CODE_SCRIPT, name), path);
}

/* Lists a script's function under each end of its path, from the file's name up. */
static void add_script_keys(struct call_tree *tree, uint32_t position)
{
	const struct snapshot *snapshot = tree->snapshot;
	uint32_t row = tree->function_rows.items[position];
	const char *path = row ? snapshot->libraries.items[row - 1].identity : "", *tail = NULL;

	for (unsigned folders = 0; tail != path; folders++) {
		tail = path_tail(path, folders);

		uint64_t key = script_key(snapshot->functions.items[position].name, tail);

		map_put(&tree->functions_by_name, key,
			map_get(&tree->functions_by_name, key) ? AMBIGUOUS : position);
	}
	map_put(&tree->libraries_by_name, hash_text(CODE_SCRIPT, path), true);
}

void call_tree_match_by_name(struct call_tree *tree)
{
	const struct snapshot *snapshot = tree->snapshot;

	for (uint32_t position = 1; position < snapshot->functions.count; position++) {
		const struct function *function = &snapshot->functions.items[position];

		if (function->kind == CODE_SCRIPT) {
			add_script_keys(tree, position);
		} else if (!function->is_root) {
			map_put(&tree->functions_by_name, hash_text(function->kind, function->name),
				position);
			map_put(&tree->libraries_by_name, hash_text(0, function->library), true);
		}
	}
	for (uint32_t position = 1; position < snapshot->nodes.count; position++)
		map_put(&tree->nodes_by_call, call_key(&snapshot->nodes.items[position]), position);
}

/* The only function of this name whose path ends as this one does, or 0. */
static uint32_t moved_script_function(const struct call_tree *tree, const char *name,
				      const char *path)
{
	const char *tail = NULL;

	if (map_get(&tree->libraries_by_name, hash_text(CODE_SCRIPT, path)))
		return 0;
	for (unsigned folders = 0; tail != path; folders++) {
		tail = path_tail(path, folders);

		uint64_t found = map_get(&tree->functions_by_name, script_key(name, tail));

		if (found != AMBIGUOUS)
			return (uint32_t)found;
	}
	return 0;
}

/* See call_tree_match_by_name. Returns 0 if there is no match. */
static uint32_t function_with_same_name(const struct call_tree *tree,
					const struct known_function *function)
{
	if (!tree->functions_by_name.count)
		return 0;

	const struct library_info *library =
		&tree->folded->profile->tables.libraries.items[function->library];

	if (function->kind == CODE_SCRIPT)
		return moved_script_function(tree, function->name,
					     library_identity(library, CODE_SCRIPT));
	if (library->name[0] && map_get(&tree->libraries_by_name, hash_text(0, library->name)))
		return 0;
	return (uint32_t)map_get(&tree->functions_by_name,
				 hash_text(function->kind, function->name));
}

static uint32_t function_position(struct call_tree *tree, uint32_t number)
{
	const struct tables *tables = &tree->folded->profile->tables;

	vec_extend(&tree->function_positions, tables->functions.count);
	if (tree->function_positions.items[number])
		return tree->function_positions.items[number];

	const struct known_function *known = &tables->functions.items[number];
	uint32_t same_name = function_with_same_name(tree, known);

	if (same_name)
		return tree->function_positions.items[number] = same_name;

	const struct library_info *library = &tables->libraries.items[known->library];
	const char *identity = library_identity(library, known->kind);
	uint32_t row = library_row(tree, library, identity);
	struct function function = {
		.id = known->id,
		.name = copy_text(tree, known->name),
		.aliases = copy_text(tree, known->aliases),
		.library = row ? tree->snapshot->libraries.items[row - 1].library.name : "",
		.file = copy_text(tree, known->file),
		.kind = known->kind,
		.always_inlined = true,
	};

	function.signature = copy_text(tree, known->signature) ?: function.name;
	function.listed =
		!tree->listed_libraries ||
		pattern_matches(tree->listed_libraries,
				query_dso_subject(&tree->snapshot->query, library->name, identity));
	vec_push(&tree->snapshot->functions, function);
	vec_push(&tree->function_rows, row);
	return tree->function_positions.items[number] =
		       (uint32_t)tree->snapshot->functions.count - 1;
}

static uint32_t file_position(struct call_tree *tree, uint32_t file)
{
	if (!file)
		return 0;

	const char **name = vec_find_or_add(
		&tree->snapshot->files, &tree->files, file,
		copy_text(tree, tables_string(&tree->folded->profile->tables, file)));

	return (uint32_t)(name - tree->snapshot->files.items);
}

/* The position under the first root is cached in the folded node, which saves a hash lookup. */
static uint32_t cached_position(const struct call_tree *tree, uint32_t root, uint32_t folded)
{
	const struct folded_node *node = &tree->folded->nodes.items[folded];

	if (node->generation != tree->folded->generation)
		return 0;
	if (node->root == root)
		return node->position;
	return (uint32_t)map_get(&tree->shared_nodes, pair_key(root, folded));
}

static void cache_position(struct call_tree *tree, uint32_t root, uint32_t folded,
			   uint32_t position)
{
	struct folded_node *node = &tree->folded->nodes.items[folded];

	if (node->generation == tree->folded->generation) {
		map_put(&tree->shared_nodes, pair_key(root, folded), position);
		return;
	}
	node->generation = tree->folded->generation;
	node->root = root;
	node->position = position;
}

static uint32_t node_for_call(struct call_tree *tree, uint32_t parent, const struct site *site)
{
	struct node call = {.parent = parent,
			    .function = function_position(tree, site->function),
			    .file = file_position(tree, site->file),
			    .line = site->line,
			    .inlined = site->inlined};
	uint32_t position = (uint32_t)map_get(&tree->nodes_by_call, call_key(&call));

	if (position)
		return position;
	position = add_node(tree->snapshot, parent, call.function);

	/* Field by field: copying a struct that was just written stalls the processor. */
	struct node *node = &tree->snapshot->nodes.items[position];

	node->file = call.file;
	node->line = call.line;
	node->inlined = call.inlined;
	return position;
}

uint32_t call_tree_node(struct call_tree *tree, uint32_t root, uint32_t folded)
{
	const struct folded_node *nodes = tree->folded->nodes.items;
	uint32_t position = 0;

	for (; folded && !(position = cached_position(tree, root, folded));
	     folded = nodes[folded].parent)
		vec_push(&tree->path, folded);
	position = position ?: root;
	while (tree->path.count) {
		folded = tree->path.items[--tree->path.count];
		position = node_for_call(tree, position, &nodes[folded].site);
		cache_position(tree, root, folded, position);
	}
	return position;
}

void call_tree_label_libraries(struct call_tree *tree)
{
	struct snapshot *snapshot = tree->snapshot;

	label_libraries(snapshot->libraries.items, snapshot->libraries.count);
	for (size_t position = 0; position < snapshot->functions.count; position++) {
		uint32_t row = tree->function_rows.items[position];

		snapshot->functions.items[position].library_label =
			row ? snapshot->libraries.items[row - 1].label : "";
	}
}

static void sum_nodes(struct snapshot *snapshot)
{
	const struct node *nodes = snapshot->nodes.items;
	size_t columns = snapshot->weight_count;

	snapshot->totals.count = snapshot->totals.capacity = snapshot->selves.count;
	snapshot->totals.items = xmemdup(snapshot->selves.items, vec_bytes(&snapshot->totals));
	for (size_t position = snapshot->nodes.count - 1; position > ROOT_NODE; position--)
		for (size_t column = 0; column < columns; column++)
			snapshot->totals.items[nodes[position].parent * columns + column] +=
				snapshot->totals.items[position * columns + column];
}

static void add_weights(const struct snapshot *snapshot, uint64_t *sums, const uint64_t *weights)
{
	for (uint32_t column = 0; column < snapshot->weight_count; column++)
		sums[column] += weights[column];
}

/* Walks depth first, to set `recurs_from` and to count each library's outermost nodes. */
static void find_outermost_nodes(struct call_tree *tree)
{
	struct snapshot *snapshot = tree->snapshot;
	struct node *nodes = snapshot->nodes.items;
	const uint32_t *rows = tree->function_rows.items;

	/* On the path from the root: each function's last node, and how many each row has. */
	autofree uint32_t *innermost = xcalloc(snapshot->functions.count, sizeof(uint32_t));
	autofree uint32_t *depths = xcalloc(snapshot->libraries.count + 1, sizeof(uint32_t));

	for (uint32_t at = nodes[ROOT_NODE].first_child, next; at; at = next) {
		uint32_t function = nodes[at].function, row = rows[function];

		nodes[at].recurs_from = innermost[function];
		innermost[function] = at;
		if (depths[row]++ == 0 && row)
			add_weights(snapshot, snapshot->libraries.items[row - 1].total,
				    node_totals(snapshot, at));
		for (next = nodes[at].first_child; !next && at != ROOT_NODE;
		     at = nodes[at].parent) {
			innermost[nodes[at].function] = nodes[at].recurs_from;
			depths[rows[nodes[at].function]]--;
			next = nodes[at].next_sibling;
		}
	}
}

/* A short loop of its own, so that the cache misses on the functions overlap. */
static void sum_functions(struct snapshot *snapshot)
{
	size_t columns = snapshot->weight_count;

	for (uint32_t at = ROOT_NODE; at < snapshot->nodes.count; at++) {
		struct node *node = &snapshot->nodes.items[at];
		struct function *function = &snapshot->functions.items[node->function];

		node->next_of_function = function->first_node;
		function->first_node = at;
		function->always_inlined &= node->inlined;
		add_weights(snapshot, function->self, &snapshot->selves.items[at * columns]);
		if (!node->recurs_from)
			add_weights(snapshot, function->total, node_totals(snapshot, at));
	}
}

void call_tree_sum(struct call_tree *tree)
{
	struct snapshot *snapshot = tree->snapshot;

	sum_nodes(snapshot);
	find_outermost_nodes(tree);
	sum_functions(snapshot);
	for (size_t position = 0; position < snapshot->functions.count; position++) {
		uint32_t row = tree->function_rows.items[position];

		if (row)
			add_weights(snapshot, snapshot->libraries.items[row - 1].self,
				    snapshot->functions.items[position].self);
	}
}
