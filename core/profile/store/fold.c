#include "core/profile/store/fold.h"

/* A tree is reused for other hidden functions this often at most. */
#define REUSES_MAX 32

static struct folded_tree *folded_tree_create(struct profile *profile,
					      const struct folding *folding)
{
	struct folded_tree *tree = xnew(struct folded_tree);

	tree->profile = profile;
	folding_copy(folding, &tree->folding);
	if (folding->hide)
		tree->hide =
			pattern_report_to(pattern_create(folding->hide), profile_notices(profile));
	if (folding->kept_library)
		tree->kept_library = pattern_create(folding->kept_library);

	/* Reserve the previous tree's size, to avoid repeated growth. */
	const struct folded_tree *last = profile->folded_trees[0];

	if (last)
		vec_reserve(&tree->nodes, last->nodes.count + last->nodes.count / 8);
	vec_extend(&tree->nodes, 1);
	vec_push(&tree->of_stack, 1);
	return tree;
}

static void folded_tree_destroy(struct folded_tree *tree)
{
	if (!tree)
		return;
	folding_free(&tree->folding);
	pattern_destroy(tree->hide);
	pattern_destroy(tree->kept_library);
	vec_free(&tree->nodes);
	vec_free(&tree->of_stack);
	vec_free(&tree->visibility);
	vec_free(&tree->contents);
	vec_free(&tree->unnamed);
	vec_free(&tree->path);
	free(tree);
}

void drop_folded_trees(struct profile *profile)
{
	for (size_t i = 0; i < FOLDED_TREES; i++)
		folded_tree_destroy(take(profile->folded_trees[i]));
}

/* A parent's id is lower than its children's, so one pass also invalidates all descendants. */
static size_t invalidate_stacks(const struct tables *tables, uint32_t *of_stack, size_t count,
				const bool *changed_frames)
{
	const struct stack *stacks = tables->stacks.items;
	size_t invalidated = 0;

	for (size_t at = 1; at < count; at++) {
		if (changed_frames[stacks[at].frame] || !of_stack[stacks[at].parent]) {
			invalidated += of_stack[at] != 0;
			of_stack[at] = 0;
		}
	}
	return invalidated;
}

void unfold_frames(struct profile *profile, const bool *renamed)
{
	struct folded_tree **trees = profile->folded_trees;

	for (size_t i = 0; i < FOLDED_TREES; i++) {
		/* These test a function's file, aliases or callers, which any frame may update. */
		if (trees[i] &&
		    (trees[i]->folding.own_code || trees[i]->hide || trees[i]->folding.unnamed))
			folded_tree_destroy(take(trees[i]));
		else if (trees[i])
			invalidate_stacks(&profile->tables, trees[i]->of_stack.items,
					  trees[i]->of_stack.count, renamed);
	}
}

size_t folded_trees_bytes(const struct profile *profile)
{
	size_t bytes = 0;

	for (size_t i = 0; i < FOLDED_TREES; i++) {
		const struct folded_tree *tree = profile->folded_trees[i];

		if (tree)
			bytes += vec_bytes(&tree->nodes) + vec_bytes(&tree->of_stack) +
				 vec_bytes(&tree->contents) + vec_bytes(&tree->unnamed);
	}
	return bytes;
}

/* A parent's id is lower than its children's, so one pass over the new stacks is enough. */
static void find_script_stacks(struct folded_tree *tree)
{
	const struct tables *tables = &tree->profile->tables;
	size_t first = MAX(tree->contents.count, 1);

	vec_extend(&tree->contents, tables->stacks.count);
	for (size_t at = first; at < tables->stacks.count; at++) {
		const struct stack *stack = &tables->stacks.items[at];
		enum stack_content content = tree->contents.items[stack->parent];

		if (content != STACK_WITH_COMPILED_SCRIPT && is_script_frame(tables, stack->frame))
			content =
				stack->parent && is_jit_frame(
							 tables,
							 tables->stacks.items[stack->parent].frame)
					? STACK_WITH_COMPILED_SCRIPT
					: STACK_WITH_SCRIPT;
		tree->contents.items[at] = content;
	}
}

/* By frame: whether it has a function that only one of the foldings lists as hidden. */
static bool *frames_hidden_differently(const struct tables *tables, const struct folding *a,
				       const struct folding *b)
{
	autofree bool *differs = xcalloc(tables->functions.count, sizeof(bool));
	bool *frames = xcalloc(tables->frames.count, sizeof(bool));

	vec_each(id, &a->hidden)
		differs[map_get(&tables->function_numbers, *id)] = !folding_lists(b, *id);
	vec_each(id, &b->hidden)
		differs[map_get(&tables->function_numbers, *id)] = !folding_lists(a, *id);
	for (size_t at = 1; at < tables->frames.count; at++)
		for (uint32_t i = 0; i < tables->frames.items[at].site_count; i++)
			frames[at] |= differs[tables->frames.items[at].sites[i].function];
	return frames;
}

/*
 * Changes which functions a tree hides, and keeps the stacks that this does not affect. It refuses
 * once half of the stacks would have been refolded, which bounds the nodes that are left unused.
 */
static bool reuse_tree(struct folded_tree *tree, const struct folding *wanted)
{
	const struct tables *tables = &tree->profile->tables;
	struct folding changed = tree->folding;
	size_t count = tree->of_stack.count, limit = count / 2;

	changed.hidden = wanted->hidden;
	if (!folding_equal(&changed, wanted))
		return false;

	autofree bool *frames = frames_hidden_differently(tables, &tree->folding, wanted);
	autofree uint32_t *kept = xmemdup(tree->of_stack.items, count * sizeof(*kept));
	size_t invalidated = invalidate_stacks(tables, kept, count, frames);
	size_t refolded = tree->refolded + MAX(invalidated, limit / REUSES_MAX);

	if (refolded > limit)
		return false;
	tree->refolded = refolded;
	memcpy(tree->of_stack.items, kept, count * sizeof(*kept));
	tree->visibility.count = 0;
	folding_free(&tree->folding);
	folding_copy(wanted, &tree->folding);
	return true;
}

/* Returns the slot of a tree with this folding. */
static size_t find_or_make_tree(struct profile *profile, const struct folding *folding)
{
	struct folded_tree **trees = profile->folded_trees;
	size_t at;

	for (at = 0; at < FOLDED_TREES; at++)
		if (trees[at] && folding_equal(&trees[at]->folding, folding))
			return at;
	for (at = 0; at < FOLDED_TREES; at++)
		if (trees[at] && reuse_tree(trees[at], folding))
			return at;

	/* Use a free slot, or evict the least recently used tree. */
	for (at = 0; at < FOLDED_TREES - 1 && trees[at];)
		at++;
	folded_tree_destroy(take(trees[at]));
	trees[at] = folded_tree_create(profile, folding);
	return at;
}

struct folded_tree *folded_tree_for(struct profile *profile, const struct folding *asked,
				    char *chosen_library)
{
	struct folded_tree **trees = profile->folded_trees;
	struct folding wanted = *asked, *folding = &wanted;

	if (profile->tables.has_scripts && asked->frames == FRAMES_MIXED)
		wanted.kept_library = chosen_library;

	/* Without lines, both trees are the same. A DSO's frames get theirs as they are folded. */
	wanted.by_line &= profile->tables.has_lines || profile->tables.dsos.count;
	refresh_names(profile);

	size_t at = find_or_make_tree(profile, folding);
	struct folded_tree *tree = trees[at];

	memmove(trees + 1, trees, at * sizeof(*trees));
	trees[0] = tree;
	vec_extend(&tree->of_stack, profile->tables.stacks.count);
	if (profile->tables.has_scripts)
		find_script_stacks(tree);
	if (folding->unnamed)
		find_unnamed_frames(profile, &tree->unnamed);
	tree->generation++;
	return tree;
}

static bool same_site(const struct site *a, const struct site *b)
{
	return a->function == b->function && a->file == b->file && a->line == b->line &&
	       a->inlined == b->inlined;
}

/* Siblings are mostly made together, so this misses the cache less than one index for all would. */
static uint32_t child_of(struct folded_tree *tree, uint32_t parent, const struct site *call)
{
	bool by_line = tree->folding.by_line;
	struct site site = {call->function, by_line ? call->file : 0, by_line ? call->line : 0,
			    call->inlined};
	uint64_t sides = sibling_sides(tree, call);

	vec_reserve(&tree->nodes, tree->nodes.count + 1);

	struct folded_node *nodes = tree->nodes.items;
	uint32_t *link = &nodes[parent].first_child;

	for (; *link; link = &nodes[*link].siblings[sides & 1], sides >>= 1)
		if (same_site(&nodes[*link].site, &site))
			return *link;
	nodes[tree->nodes.count] = (struct folded_node){.parent = parent, .site = site};
	return *link = (uint32_t)tree->nodes.count++;
}

/* A waker is another thread, so a function that it shares with the waiter does not recur. */
static bool starts_waker(const struct folded_tree *tree, uint32_t node)
{
	const struct known_function *function =
		&tree->profile->tables.functions.items[tree->nodes.items[node].site.function];

	return function->kind == CODE_MARK && starts_waker_part(function->name);
}

uint32_t fold_call(struct folded_tree *tree, uint32_t caller, const struct site *site)
{
	const struct folded_node *nodes = tree->nodes.items;

	if (tree->folding.collapse_recursion) {
		for (uint32_t at = caller; at && !starts_waker(tree, at); at = nodes[at].parent)
			if (nodes[at].site.function == site->function)
				return child_of(tree, nodes[at].parent, site);
	} else if (tree->folding.collapse_self_calls &&
		   nodes[caller].site.function == site->function) {
		/* The innermost call has the line that was running. */
		struct site innermost = *site;

		innermost.inlined = nodes[caller].site.inlined;
		return tree->folding.by_line ? child_of(tree, nodes[caller].parent, &innermost)
					     : caller;
	}
	return child_of(tree, caller, site);
}

uint32_t fold_frame(struct folded_tree *tree, uint32_t node, uint32_t stack,
		    enum stack_content content)
{
	const struct frame *frame =
		named_frame(tree->profile, tree->profile->tables.stacks.items[stack].frame);

	if (folds_as_unnamed(&tree->unnamed, stack))
		return node;
	for (uint32_t i = 0; i < frame->site_count; i++)
		if (!folds_away(tree, &frame->sites[i], content))
			node = fold_call(tree, node, &frame->sites[i]);
	return node;
}

/* Folds the callers of a frame that changes the content. `of_stack` has them under their own. */
static uint32_t fold_script_callers(struct folded_tree *tree, uint32_t stack,
				    enum stack_content content)
{
	size_t base = tree->path.count;
	uint32_t node = 0;

	for (uint32_t at = stack; at; at = tree->profile->tables.stacks.items[at].parent)
		vec_push(&tree->path, at);
	while (tree->path.count > base)
		node = fold_frame(tree, node, tree->path.items[--tree->path.count], content);
	return node;
}

uint32_t fold_prefix(struct folded_tree *tree, uint32_t prefix, uint32_t stack)
{
	const struct stack *stacks = tree->profile->tables.stacks.items;
	uint32_t *of_stack = tree->of_stack.items;

	if (stack_content(tree, stack) != stack_content(tree, prefix))
		return fold_script_callers(tree, prefix, stack_content(tree, stack));
	for (uint32_t at = prefix; !of_stack[at]; at = stacks[at].parent)
		vec_push(&tree->path, at);
	while (tree->path.count) {
		uint32_t at = tree->path.items[--tree->path.count], parent = stacks[at].parent;
		enum stack_content content = stack_content(tree, at);
		uint32_t caller = content != stack_content(tree, parent)
					  ? fold_script_callers(tree, parent, content)
					  : of_stack[parent] - 1;

		of_stack[at] = 1 + fold_frame(tree, caller, at, content);
	}
	return of_stack[prefix] - 1;
}

uint32_t fold_last_frame(const struct folded_tree *tree, uint32_t stack)
{
	const struct tables *tables = &tree->profile->tables;
	const struct stack *stacks = tables->stacks.items;
	bool wants_script =
		stack_content(tree, stack) != STACK_NATIVE && tree->folding.frames != FRAMES_NATIVE;

	while (stack && is_script_frame(tables, stacks[stack].frame) != wants_script)
		stack = stacks[stack].parent;
	return stacks[stack].frame;
}

uint32_t fold_stack(struct folded_tree *tree, uint32_t stack)
{
	uint32_t node = fold_prefix(tree, stack, stack);
	uint32_t last = node ? 0 : fold_last_frame(tree, stack);

	return last ? child_of(tree, 0, named_frame(tree->profile, last)->sites) : node;
}
