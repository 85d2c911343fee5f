#include "core/base/index.h"

#include "core/base/alloc.h"

static void place(struct index *index, struct index_slot slot)
{
	size_t mask = index->capacity - 1, at = slot.hash & mask;

	while (index->slots[at].id)
		at = (at + 1) & mask;
	index->slots[at] = slot;
}

static void grow(struct index *index)
{
	autofree struct index_slot *old = index->slots;
	size_t old_capacity = old ? index->capacity : 0;

	index->capacity = MAX(old_capacity * 2, 16);
	index->slots = xcalloc(index->capacity, sizeof(*index->slots));
	for (size_t i = 0; i < old_capacity; i++)
		if (old[i].id)
			place(index, old[i]);
}

void index_add(struct index *index, uint64_t hash, uint32_t id)
{
	if (!index->slots || index->count * 3 >= index->capacity * 2)
		grow(index);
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
