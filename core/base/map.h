/*
 * A hash table from a 64-bit key to a 64-bit value or a pointer. A zeroed struct is empty. A value
 * of zero (or NULL) means "absent", so store indexes plus one.
 */
#pragma once

#include "core/base/hash.h"

struct map_slot {
	uint64_t key;
	union {
		uint64_t value;
		void *pointer;
	};
};

struct map {
	struct map_slot *slots;
	size_t capacity; /* zero or a power of two */
	size_t count;
};

/* Returns the key's slot, or the empty one where it would go. The map must have slots. */
static inline struct map_slot *map_probe(const struct map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, at = hash_word(key) & mask;

	while (map->slots[at].value && map->slots[at].key != key)
		at = (at + 1) & mask;
	return &map->slots[at];
}

static inline uint64_t map_get(const struct map *map, uint64_t key)
{
	return map->slots ? map_probe(map, key)->value : 0;
}

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
	return (void *)(uintptr_t)map_get(map, key);
}

/* Adds or replaces. The value must not be zero. */
void map_put(struct map *map, uint64_t key, uint64_t value);

static inline void map_put_pointer(struct map *map, uint64_t key, const void *pointer)
{
	map_put(map, key, (uintptr_t)pointer);
}

void map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);

static inline size_t map_bytes(const struct map *map)
{
	return map->capacity * sizeof(*map->slots);
}

/* Loops over the used slots. The body must not add or remove keys. */
#define map_each(slot, map)                                                                        \
	for (struct map_slot * (slot) = map_next(map, NULL); (slot); (slot) = map_next(map, slot))

struct map_slot *map_next(const struct map *map, struct map_slot *previous);
