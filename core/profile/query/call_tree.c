#include "core/profile/query/call_tree.h"

#include "core/profile/query/grouping.h"

static const char *keep(struct call_tree *tree, const char *text)
{
	return arena_strdup(&tree->snapshot->arena, text);
}

static uint32_t add_function(struct call_tree *tree, const struct function *function, uint32_t row)
{
	vec_push(&tree->snapshot->functions, *function);
	vec_push(&tree->function_rows, row);
	return (uint32_t)tree->snapshot->functions.count - 1;
}

static uint32_t root_function(struct call_tree *tree, const char *name)
{
	function_id id = root_function_id(name);
	uint32_t place = (uint32_t)map_get(&tree->root_functions, id);

	if (place)
		return place;

	struct function root = {.id = id, .library = "", .kind = CODE_MARK, .is_root = true};

	root.name = root.signature = keep(tree, name);
	place = add_function(tree, &root, 0);
	map_put(&tree->root_functions, id, place);
	return place;
}

static uint32_t add_node(struct call_tree *tree, struct node node)
{
	struct snapshot *snapshot = tree->snapshot;
	uint32_t place = (uint32_t)snapshot->nodes.count;

	if (place != ROOT_NODE) {
		struct node *parent = &snapshot->nodes.items[node.parent];
		struct function *function = &snapshot->functions.items[node.function];

		node.next_sibling = parent->first_child;
		parent->first_child = place;
		node.next_of_function = function->first_node;
		function->first_node = place;
		function->always_inlined &= node.inlined;
	}
	vec_push(&snapshot->nodes, node);
	for (uint32_t column = 0; column < snapshot->column_count; column++)
		vec_push(&snapshot->selves, 0);
	return place;
}

void call_tree_init(struct call_tree *tree, struct snapshot *snapshot, struct folded_tree *folded,
		    const struct pattern *listed_libraries)
{
	struct function all = {.id = 1, .name = "all", .signature = "all", .library = ""};

	*tree = (struct call_tree){snapshot, folded, listed_libraries};
	all.kind = CODE_MARK;
	all.is_root = true;
	add_function(tree, &all, 0);
	add_node(tree, (struct node){0});
	vec_push(&snapshot->files, NULL);
}

void call_tree_free(struct call_tree *tree)
{
	vec_free(&tree->function_places);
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
	uint32_t function = root_function(tree, name);
	uint32_t place = (uint32_t)map_get(&tree->root_nodes, pair_key(parent, function));

	if (!place) {
		place = add_node(tree, (struct node){.parent = parent, .function = function});
		map_put(&tree->root_nodes, pair_key(parent, function), place);
	}
	return place;
}

/* Its row plus one. Libraries of one name share a row, as their functions do. */
static uint32_t library_row(struct call_tree *tree, const struct library_info *library)
{
	uint32_t row = (uint32_t)map_get(&tree->library_rows, (uintptr_t)library->name);

	if (row || !library->name[0])
		return row;
	vec_push(&tree->snapshot->libraries,
		 (struct library_row){{keep(tree, library->name), keep(tree, library->path),
				       keep(tree, library->build_id)}});
	row = (uint32_t)tree->snapshot->libraries.count;
	map_put(&tree->library_rows, (uintptr_t)library->name, row);
	return row;
}

static uint64_t call_key(const struct node *node)
{
	return hash_combine(pair_key(node->file, node->line * 2U + node->inlined),
			    pair_key(node->parent, node->function));
}

void call_tree_match_by_name(struct call_tree *tree)
{
	const struct snapshot *snapshot = tree->snapshot;

	for (uint32_t place = 1; place < snapshot->functions.count; place++) {
		const struct function *function = &snapshot->functions.items[place];

		if (function->is_root)
			continue;
		map_put(&tree->functions_by_name, hash_text(function->kind, function->name), place);
		map_put(&tree->libraries_by_name, hash_text(0, function->library), true);
	}
	for (uint32_t place = 1; place < snapshot->nodes.count; place++)
		map_put(&tree->nodes_by_call, call_key(&snapshot->nodes.items[place]), place);
}

/* 0 if it has none. */
static uint32_t function_with_same_name(const struct call_tree *tree,
					const struct known_function *function)
{
	const char *library = tree->folded->profile->tables.libraries.items[function->library].name;

	if (!tree->functions_by_name.count ||
	    (library[0] && map_get(&tree->libraries_by_name, hash_text(0, library))))
		return 0;
	return (uint32_t)map_get(&tree->functions_by_name,
				 hash_text(function->kind, function->name));
}

static uint32_t function_place(struct call_tree *tree, uint32_t number)
{
	const struct tables *tables = &tree->folded->profile->tables;

	vec_extend(&tree->function_places, tables->functions.count);
	if (tree->function_places.items[number])
		return tree->function_places.items[number];

	const struct known_function *known = &tables->functions.items[number];
	uint32_t same_name = function_with_same_name(tree, known);

	if (same_name)
		return tree->function_places.items[number] = same_name;

	uint32_t row = library_row(tree, &tables->libraries.items[known->library]);
	struct function function = {
		.id = known->id,
		.name = keep(tree, known->name),
		.aliases = keep(tree, known->aliases),
		.library = row ? tree->snapshot->libraries.items[row - 1].library.name : "",
		.file = keep(tree, known->file),
		.kind = known->kind,
		.always_inlined = true,
	};

	function.signature = keep(tree, known->signature) ?: function.name;
	function.listed = !tree->listed_libraries ||
			  pattern_matches(tree->listed_libraries, function.library);
	return tree->function_places.items[number] = add_function(tree, &function, row);
}

static uint32_t file_place(struct call_tree *tree, uint32_t file)
{
	uint32_t place = file ? (uint32_t)map_get(&tree->files, file) : 0;

	if (place || !file)
		return place;
	place = (uint32_t)tree->snapshot->files.count;
	vec_push(&tree->snapshot->files,
		 keep(tree, tables_string(&tree->folded->profile->tables, file)));
	map_put(&tree->files, file, place);
	return place;
}

/* The first root to need a folded node keeps the answer in that node, which spares a hash. */
static uint32_t known_place(const struct call_tree *tree, uint32_t root, uint32_t folded)
{
	const struct folded_node *node = &tree->folded->nodes.items[folded];

	if (node->stamp != tree->folded->stamp)
		return 0;
	if (node->root == root)
		return node->place;
	return (uint32_t)map_get(&tree->shared_nodes, pair_key(root, folded));
}

static void remember_place(struct call_tree *tree, uint32_t root, uint32_t folded, uint32_t place)
{
	struct folded_node *node = &tree->folded->nodes.items[folded];

	if (node->stamp == tree->folded->stamp) {
		map_put(&tree->shared_nodes, pair_key(root, folded), place);
		return;
	}
	node->stamp = tree->folded->stamp;
	node->root = root;
	node->place = place;
}

uint32_t call_tree_place(struct call_tree *tree, uint32_t root, uint32_t folded)
{
	const struct folded_node *nodes = tree->folded->nodes.items;
	uint32_t place = 0;

	for (; folded && !(place = known_place(tree, root, folded)); folded = nodes[folded].parent)
		vec_push(&tree->path, folded);
	place = place ?: root;
	while (tree->path.count) {
		folded = tree->path.items[--tree->path.count];

		const struct site *site = &nodes[folded].site;
		struct node node = {.parent = place,
				    .function = function_place(tree, site->function),
				    .file = file_place(tree, site->file),
				    .line = site->line,
				    .inlined = site->inlined};

		place = (uint32_t)map_get(&tree->nodes_by_call, call_key(&node))
				?: add_node(tree, node);
		remember_place(tree, root, folded, place);
	}
	return place;
}

/* What lies on the path from the root to the node being visited. */
struct descent {
	uint32_t *innermost;	 /* by function: its last node on the path */
	uint32_t *library_depth; /* by row plus one */
};

static void enter(struct call_tree *tree, struct descent *descent, uint32_t place)
{
	struct snapshot *snapshot = tree->snapshot;
	struct node *node = &snapshot->nodes.items[place];
	struct function *function = &snapshot->functions.items[node->function];
	uint32_t row = tree->function_rows.items[node->function];
	bool enters_library = descent->library_depth[row]++ == 0;

	node->recurs_from = descent->innermost[node->function];
	descent->innermost[node->function] = place;
	for (uint32_t column = 0; column < snapshot->column_count; column++) {
		uint64_t self = node_self(snapshot, place, column);
		uint64_t total = node_total(snapshot, place, column);

		function->self[column] += self;
		function->total[column] += node->recurs_from ? 0 : total;
		if (row) {
			snapshot->libraries.items[row - 1].self[column] += self;
			snapshot->libraries.items[row - 1].total[column] +=
				enters_library ? total : 0;
		}
	}
}

static void leave(struct call_tree *tree, struct descent *descent, const struct node *node)
{
	descent->innermost[node->function] = node->recurs_from;
	descent->library_depth[tree->function_rows.items[node->function]]--;
}

void call_tree_sum(struct call_tree *tree)
{
	struct snapshot *snapshot = tree->snapshot;
	const struct node *nodes = snapshot->nodes.items;
	size_t columns = snapshot->column_count;

	snapshot->totals.count = snapshot->totals.capacity = snapshot->selves.count;
	snapshot->totals.items = xmemdup(snapshot->selves.items, vec_bytes(&snapshot->totals));
	for (size_t place = snapshot->nodes.count - 1; place > ROOT_NODE; place--)
		for (size_t column = 0; column < columns; column++)
			snapshot->totals.items[nodes[place].parent * columns + column] +=
				snapshot->totals.items[place * columns + column];

	autofree uint32_t *innermost = xcalloc(snapshot->functions.count, sizeof(uint32_t));
	autofree uint32_t *depths = xcalloc(snapshot->libraries.count + 1, sizeof(uint32_t));
	struct descent descent = {innermost, depths};

	for (uint32_t at = ROOT_NODE;;) {
		enter(tree, &descent, at);
		if (nodes[at].first_child) {
			at = nodes[at].first_child;
			continue;
		}
		for (; at != ROOT_NODE; at = nodes[at].parent) {
			leave(tree, &descent, &nodes[at]);
			if (nodes[at].next_sibling)
				break;
		}
		if (at == ROOT_NODE)
			return;
		at = nodes[at].next_sibling;
	}
}
