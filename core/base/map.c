#include "core/base/map.h"

#include "core/base/alloc.h"

static void grow(struct map *map)
{
	struct map bigger = {.capacity = MAX(map->capacity * 2, 8), .count = map->count};

	bigger.slots = xcalloc(bigger.capacity, sizeof(*bigger.slots));
	map_each(slot, map)
		*map_probe(&bigger, slot->key) = *slot;
	free(map->slots);
	*map = bigger;
}

void map_put(struct map *map, uint64_t key, uint64_t value)
{
	if (!map->slots || map->count * 3 >= map->capacity * 2)
		grow(map);

	struct map_slot *slot = map_probe(map, key);

	map->count += !slot->value;
	*slot = (struct map_slot){.key = key, .value = value};
}

void map_remove(struct map *map, uint64_t key)
{
	if (!map_get(map, key))
		return;

	size_t mask = map->capacity - 1, hole = (size_t)(map_probe(map, key) - map->slots);

	/* Move back each later entry that probed past the hole, so that no tombstone is needed. */
	for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
		size_t home = hash_word(map->slots[at].key) & mask;

		if (((at - home) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].value = 0;
	map->count--;
}

struct map_slot *map_next(const struct map *map, struct map_slot *previous)
{
	if (!map->slots)
		return NULL;
	for (size_t at = previous ? (size_t)(previous - map->slots) + 1 : 0; at < map->capacity;
	     at++)
		if (map->slots[at].value)
			return &map->slots[at];
	return NULL;
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){0};
}
