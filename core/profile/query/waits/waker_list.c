#include "core/profile/query/waits/waker_list.h"

#include "core/base/vec_map.h"
#include "core/model/wait.h"
#include "core/profile/query/wait_stacks.h"
#include "core/profile/store/own_code.h"

/* The waits at one node that one thread ended with one stack. */
struct waking {
	uint32_t node;
	const char *mark, *capture, *thread; /* interned, or NULL */
	const struct waker_path *path;
	uint64_t weight;
};

struct waker_list {
	VEC(struct waking) wakings;
	bool has_marks;
	struct map by_contents, by_entry; /* positions plus one */
	struct map texts, paths;	  /* by hash, and by folded node */
};

static const char *intern(struct snapshot *snapshot, const char *text)
{
	struct map *texts = &snapshot->waits.wakers->texts;
	uint64_t key = hash_text(0, text ?: "");

	if (text && !map_get(texts, key))
		map_put_pointer(texts, key, arena_strdup(&snapshot->arena, text));
	return text ? map_get_pointer(texts, key) : NULL;
}

static const struct waker_path *path_of(struct snapshot *snapshot, const struct folded_tree *tree,
					uint32_t folded)
{
	const struct tables *tables = &tree->profile->tables;
	const struct folded_node *nodes = tree->nodes.items;
	struct waker_path *path = map_get_pointer(&snapshot->waits.wakers->paths, folded);
	size_t depth = 0;

	if (path)
		return path;
	for (uint32_t at = folded; at; at = nodes[at].parent)
		depth++;
	path = arena_alloc(&snapshot->arena, sizeof(*path) + depth * sizeof(*path->frames));
	for (uint32_t at = folded; at; at = nodes[at].parent) {
		const struct known_function *function =
			&tables->functions.items[nodes[at].site.function];
		const struct library_info *library = &tables->libraries.items[function->library];
		struct waker_frame *frame = &path->frames[path->count++];

		*frame = (struct waker_frame){function->id, intern(snapshot, function->name),
					      intern(snapshot, library->name), function->kind};
		if (!path->own && function->kind != CODE_MARK && is_own_code(function, library) &&
		    !is_unnamed(function->name, library->name))
			path->own = frame;
	}
	map_put_pointer(&snapshot->waits.wakers->paths, folded, path);
	return path;
}

/* Returns its position plus one. */
static uint64_t find_waking(struct snapshot *snapshot, struct folded_tree *tree,
			    const struct selection *selection, uint32_t node,
			    const struct entry *entry)
{
	struct waker_list *list = snapshot->waits.wakers;
	const struct tables *tables = &tree->profile->tables;
	struct wait_parts parts = wait_parts_of(tables, entry->stack);
	autofree char *capture = parts.capture ? capture_mark_name(selection, parts.capture) : NULL;
	uint32_t folded =
		parts.mark ? fold_waker(tree, selection->query, 0, entry->stack, parts) : 0;
	struct figure digits;
	struct waking found = {
		.node = node,
		.mark = parts.mark ? intern(snapshot, mark_name(tables, parts.mark)) : NULL,
		.capture = intern(snapshot, capture),
		.thread = intern(snapshot, label_value(tables->labels.items[entry->labels].list,
						       LABEL_KEY_WAKER, &digits)),
		.path = path_of(snapshot, tree, folded),
	};
	uint64_t key =
		hash_combine(hash_combine(pair_key(node, folded), (uintptr_t)found.mark),
			     hash_combine((uintptr_t)found.capture, (uintptr_t)found.thread));
	const struct waking *waking =
		vec_find_or_add(&list->wakings, &list->by_contents, key, found);

	list->has_marks |= parts.mark != 0;
	return (uint64_t)(waking - list->wakings.items) + 1;
}

void waker_list_count(struct snapshot *snapshot, struct folded_tree *tree,
		      const struct selection *selection, uint32_t node, const struct entry *entry)
{
	if (!snapshot->waits.wakers)
		snapshot->waits.wakers = xnew(struct waker_list);

	struct waker_list *list = snapshot->waits.wakers;
	uint64_t key = pair_key(entry->stack, entry->labels);
	uint64_t position = map_get(&list->by_entry, key)
				    ?: find_waking(snapshot, tree, selection, node, entry);

	map_put(&list->by_entry, key, position);
	list->wakings.items[position - 1].weight += entry->weight;
}

void waker_list_destroy(struct waker_list *list)
{
	if (!list)
		return;
	vec_free(&list->wakings);
	map_free(&list->by_contents);
	map_free(&list->by_entry);
	map_free(&list->texts);
	map_free(&list->paths);
	free(list);
}

bool snapshot_has_wakers(const struct snapshot *snapshot)
{
	return snapshot->waits.wakers && snapshot->waits.wakers->has_marks;
}

static uint64_t row_key(const struct waking *waking)
{
	uint64_t own = waking->path->own ? waking->path->own->id : 0;

	return hash_text(hash_text(own, waking->mark ?: ""), waking->capture ?: "");
}

/* The sums of weights by a row and one of its threads or paths. */
static uint64_t sum_key(const struct waker_row *row, const void *part)
{
	return hash_combine(row->key, (uintptr_t)part);
}

static bool becomes_heaviest(struct map *sums, const struct waker_row *row, const void *heaviest,
			     const void *part, uint64_t weight)
{
	uint64_t sum = map_get(sums, sum_key(row, part)) + weight;

	map_put(sums, sum_key(row, part), sum);
	return sum > map_get(sums, sum_key(row, heaviest));
}

static void add_to_row(struct waker_row *row, const struct waking *waking, struct map *sums)
{
	row->weight += waking->weight;
	if (becomes_heaviest(sums, row, row->path, waking->path, waking->weight))
		row->path = waking->path;
	if (!waking->thread)
		return;
	row->thread_count += !map_get(sums, sum_key(row, waking->thread));
	if (becomes_heaviest(sums, row, row->thread, waking->thread, waking->weight))
		row->thread = waking->thread;
}

static void add_to_path(struct waker_row *row, const struct waking *waking)
{
	const struct waker_path *path = waking->path;

	for (size_t i = 0; i < MIN(path->count, row->path->count) &&
			   path->frames[i].id == row->path->frames[i].id;
	     i++)
		row->path_weights[i] += waking->weight;
}

static uint32_t tid_of(const char *thread)
{
	const char *dash = thread ? strrchr(thread, '-') : NULL;

	return dash ? (uint32_t)strtoul(dash + 1, NULL, 10) : 0;
}

static int heavier_waker(const void *left, const void *right)
{
	const struct waker_row *a = left, *b = right;

	return COMPARE(!a->mark, !b->mark) ?: COMPARE(b->weight, a->weight) ?: COMPARE(a->key, b->key);
}

waker_rows wakers_of_nodes(const struct snapshot *snapshot, const bool *chosen, struct arena *arena)
{
	const struct waker_list *list = snapshot->waits.wakers;
	cleanup(map_free) struct map positions = {0}, sums = {0};
	waker_rows rows = {0};

	if (!list)
		return rows;
	vec_each(waking, &list->wakings) {
		if (!chosen[waking->node] || !waking->weight)
			continue;

		struct waker_row row = {row_key(waking), waking->mark, waking->capture,
					.path = waking->path};

		add_to_row(vec_find_or_add(&rows, &positions, row.key, row), waking, &sums);
	}
	vec_each(row, &rows) {
		row->tid = tid_of(row->thread);
		row->path_weights = arena_alloc(arena, (row->path->count + 1) * sizeof(uint64_t));
	}
	vec_each(waking, &list->wakings)
		if (rows.count && chosen[waking->node] && waking->weight)
			add_to_path(&rows.items[map_get(&positions, row_key(waking)) - 1], waking);
	vec_sort(&rows, heavier_waker);
	return rows;
}

waker_rows wakers_of_function(const struct snapshot *snapshot, const struct function *function,
			      struct arena *arena)
{
	autofree bool *chosen = xcalloc(snapshot->nodes.count, sizeof(*chosen));

	for (uint32_t at = 0; at < snapshot->nodes.count; at++)
		chosen[at] = node_function(snapshot, at) == function ||
			     chosen[snapshot->nodes.items[at].parent];
	return wakers_of_nodes(snapshot, chosen, arena);
}

char *waker_title(const struct waker_row *row)
{
	struct buffer title = {0};

	if (!row->mark)
		return xstrdup("no waker recorded");
	if (row->tid && row->thread_count == 1)
		buffer_printf(&title, "woken by %s", row->thread);
	else
		buffer_add(&title, row->mark + 1,
			   strlen(row->mark + 1) - ends_with(row->mark, "]"));
	if (row->thread_count > 1)
		buffer_printf(&title, " (%u threads)", row->thread_count);
	if (row->path->own)
		buffer_printf(&title, " in %s", row->path->own->name);
	return title.data;
}
