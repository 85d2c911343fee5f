/*
 * A treap with copy-on-write nodes, shared between maps. A fork takes one reference, and a change
 * copies one path from the root, however many mappings there are.
 */
#include "symbols/dso/address_map.h"

#include <stdatomic.h>

#include "core/base/hash.h"
#include "symbols/dso/dso_private.h"

struct treap_node {
	struct mapping mapping;
	struct treap_node *below, *above;
	uint32_t references;
	uint32_t priority; /* random, and no less than that of any node under it */
	size_t count;	   /* of the nodes in this subtree */
};

struct address_map {
	struct treap_node *root;
	const struct treap_node *last_found;
	uint64_t version;
};

static uint64_t new_version(void)
{
	static atomic_uint_least64_t issued;

	return atomic_fetch_add_explicit(&issued, 1, memory_order_relaxed) + 1;
}

static void hold_mapping(const struct mapping *mapping)
{
	if (mapping->dso)
		dso_ref(mapping->dso)->mappings++;
}

static struct treap_node *node_create(const struct mapping *mapping)
{
	struct treap_node *node = xnew(struct treap_node);

	*node = (struct treap_node){.mapping = *mapping,
				    .references = 1,
				    .priority =
					    (uint32_t)hash_combine((uintptr_t)node, mapping->start),
				    .count = 1};
	hold_mapping(mapping);
	return node;
}

static struct treap_node *node_ref(struct treap_node *node)
{
	if (node)
		node->references++;
	return node;
}

static void node_unref(struct treap_node *node)
{
	if (!node || --node->references)
		return;
	node_unref(node->below);
	node_unref(node->above);
	if (node->mapping.dso)
		node->mapping.dso->mappings--;
	dso_unref(node->mapping.dso);
	free(node);
}

/* Consumes a reference to `node`, and returns a node that no other map shares. */
static struct treap_node *unshare_node(struct treap_node *node)
{
	if (node->references == 1)
		return node;

	struct treap_node *copy = xmemdup(node, sizeof(*node));

	node->references--;
	copy->references = 1;
	node_ref(copy->below);
	node_ref(copy->above);
	hold_mapping(&copy->mapping);
	return copy;
}

static size_t count_of(const struct treap_node *node)
{
	return node ? node->count : 0;
}

static struct treap_node *recount(struct treap_node *node)
{
	node->count = count_of(node->below) + 1 + count_of(node->above);
	return node;
}

/* Splits the tree into the mappings that start below `address`, and the rest. */
static void split(struct treap_node *tree, uint64_t address, struct treap_node **below,
		  struct treap_node **rest)
{
	if (!tree) {
		*below = *rest = NULL;
		return;
	}
	tree = unshare_node(tree);
	if (tree->mapping.start < address) {
		split(tree->above, address, &tree->above, rest);
		*below = recount(tree);
	} else {
		split(tree->below, address, below, &tree->below);
		*rest = recount(tree);
	}
}

static struct treap_node *concatenate(struct treap_node *low, struct treap_node *high)
{
	if (!low || !high)
		return low ? low : high;
	if (low->priority > high->priority) {
		low = unshare_node(low);
		low->above = concatenate(low->above, high);
		return recount(low);
	}
	high = unshare_node(high);
	high->below = concatenate(low, high->below);
	return recount(high);
}

static bool contains(const struct treap_node *node, uint64_t address)
{
	return address >= node->mapping.start && address < node->mapping.end;
}

static const struct treap_node *search(const struct treap_node *node, uint64_t address)
{
	while (node && !contains(node, address))
		node = address < node->mapping.start ? node->below : node->above;
	return node;
}

static bool same_translation(const struct mapping *a, const struct mapping *b)
{
	return a->dso == b->dso && a->offset - a->start == b->offset - b->start;
}

static bool all_translate_as(const struct treap_node *node, const struct mapping *mapping)
{
	return !node ||
	       (same_translation(&node->mapping, mapping) &&
		all_translate_as(node->below, mapping) && all_translate_as(node->above, mapping));
}

/* Replaces the mappings that start within `mapping`. Returns whether all mapped the same code. */
static bool replace(struct address_map *map, const struct mapping *mapping)
{
	struct treap_node *below, *within, *above, *added = node_create(mapping);

	split(map->root, mapping->start, &below, &above);
	split(above, mapping->end, &within, &above);
	map->root = concatenate(concatenate(below, added), above);
	map->last_found = NULL;

	bool same = all_translate_as(within, &added->mapping);

	node_unref(within);
	return same;
}

/* Splits the mapping that spans `address`, if there is one. */
static void cut_at(struct address_map *map, uint64_t address)
{
	const struct treap_node *node = search(map->root, address);

	if (!node || node->mapping.start == address)
		return;

	struct mapping head = node->mapping, tail = head;

	head.end = tail.start = address;
	tail.offset += address - head.start;
	replace(map, &tail);
	replace(map, &head);
}

struct address_map *address_map_create(void)
{
	struct address_map *map = xnew(struct address_map);

	map->version = new_version();
	return map;
}

struct address_map *address_map_copy(const struct address_map *map)
{
	struct address_map *copy = address_map_create();

	copy->root = node_ref(map->root);
	return copy;
}

void address_map_destroy(struct address_map *map)
{
	if (!map)
		return;
	node_unref(map->root);
	free(map);
}

void address_map_insert(struct address_map *map, const struct mapping *mapping)
{
	if (mapping->start >= mapping->end)
		return;

	/* A JIT compiler reports the same memory again each time that it changes its protection. */
	const struct treap_node *old = search(map->root, mapping->start);

	if (old && old->mapping.end >= mapping->end && same_translation(&old->mapping, mapping))
		return;

	cut_at(map, mapping->start);
	cut_at(map, mapping->end);
	if (!replace(map, mapping))
		map->version = new_version();
}

void address_map_remove(struct address_map *map, uint64_t start, uint64_t end)
{
	struct treap_node *below, *within, *above;

	cut_at(map, start);
	cut_at(map, end);
	split(map->root, start, &below, &above);
	split(above, end, &within, &above);
	map->root = concatenate(below, above);
	map->last_found = NULL;
	if (within)
		map->version = new_version();
	node_unref(within);
}

const struct mapping *address_map_find(struct address_map *map, uint64_t address)
{
	if (!map->last_found || !contains(map->last_found, address))
		map->last_found = search(map->root, address);
	return map->last_found ? &map->last_found->mapping : NULL;
}

bool address_map_overlaps(const struct address_map *map, uint64_t start, uint64_t end)
{
	const struct treap_node *node = map->root;

	while (node && (end <= node->mapping.start || start >= node->mapping.end))
		node = end <= node->mapping.start ? node->below : node->above;
	return node;
}

const struct mapping *address_map_at(const struct address_map *map, size_t position)
{
	for (const struct treap_node *node = map->root; node;) {
		size_t below = count_of(node->below);

		if (position == below)
			return &node->mapping;
		if (position < below) {
			node = node->below;
		} else {
			position -= below + 1;
			node = node->above;
		}
	}
	return NULL;
}

uint64_t address_map_version(const struct address_map *map)
{
	return map->version;
}
