/*
 * A hash index over items that live in the caller's array, for interning. It stores only ids, which
 * start at 1; the caller compares the candidates. A zeroed struct is empty.
 *
 *	struct index_search search = index_search(&index, hash);
 *	while ((id = index_next(&search)))
 *		if (equal(&items[id], wanted))
 *			return id;
 *	index_add(&index, hash, new_id);
 */
#pragma once

#include "core/base/hash.h"

struct index_slot {
	uint32_t hash, id;
};

struct index {
	struct index_slot *slots;
	size_t capacity; /* zero or a power of two */
	size_t count;
};

struct index_search {
	const struct index *index;
	uint32_t hash;
	uint32_t guess; /* a candidate to return before probing the slots, or 0 */
	size_t at;
};

static inline struct index_search index_search(const struct index *index, uint64_t hash)
{
	return (struct index_search){.index = index, .hash = (uint32_t)hash, .at = (uint32_t)hash};
}

/* Returns the next id with the searched hash, or 0. */
static inline uint32_t index_next(struct index_search *search)
{
	const struct index *index = search->index;
	uint32_t guess = search->guess;

	search->guess = 0;
	if (guess || !index || unlikely(!index->slots))
		return guess;
	for (;;) {
		struct index_slot slot = index->slots[search->at++ & (index->capacity - 1)];

		if (!slot.id || slot.hash == search->hash)
			return slot.id;
	}
}

void index_add(struct index *index, uint64_t hash, uint32_t id);

/* Empties the index and keeps its memory. */
void index_clear(struct index *index);
void index_free(struct index *index);

static inline size_t index_bytes(const struct index *index)
{
	return index->capacity * sizeof(*index->slots);
}

/*
 * For interning tree nodes that are numbered in order of creation. Most have the id parent + 1, so
 * that id is tried first and is not stored, which saves a cache miss. `count` is the next free id.
 */
static inline struct index_search index_search_child(const struct index *index, uint64_t hash,
						     uint32_t parent, size_t count)
{
	struct index_search search = index_search(index, hash);

	if (parent + 1 < count)
		search.guess = parent + 1;
	else
		search.index = NULL;
	return search;
}

static inline void index_add_child(struct index *index, uint64_t hash, uint32_t parent, uint32_t id)
{
	if (id != parent + 1)
		index_add(index, hash, id);
}
