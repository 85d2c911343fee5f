#include "core/base/index.h"

#include "core/base/alloc.h"

static void place(struct index *index, struct index_slot slot)
{
	size_t mask = index->capacity - 1, at = slot.hash & mask;

	while (index->slots[at].id)
		at = (at + 1) & mask;
	index->slots[at] = slot;
}

static void index_reserve(struct index *index, size_t count)
{
	if (index->slots && count * 3 < index->capacity * 2)
		return;

	autofree struct index_slot *old = index->slots;
	size_t old_capacity = old ? index->capacity : 0;

	for (index->capacity = 16; count * 3 >= index->capacity * 2;)
		index->capacity *= 2;
	index->slots = xcalloc(index->capacity, sizeof(*index->slots));
	for (size_t i = 0; i < old_capacity; i++)
		if (old[i].id)
			place(index, old[i]);
}

void index_add(struct index *index, uint64_t hash, uint32_t id)
{
	index_reserve(index, index->count);
	place(index, (struct index_slot){.hash = (uint32_t)hash, .id = id});
	index->count++;
}

void index_clear(struct index *index)
{
	if (index->count)
		memset(index->slots, 0, index_bytes(index));
	index->count = 0;
}

void index_free(struct index *index)
{
	free(index->slots);
	*index = (struct index){0};
}
