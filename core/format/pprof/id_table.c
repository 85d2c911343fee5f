#include "core/format/pprof/id_table.h"

#define BLOCK_IDS 512
#define FIRST_LARGE_ID (32 * MIB)

void id_table_free(struct id_table *table)
{
	map_free(&table->blocks);
	map_free(&table->large_ids);
}

size_t id_table_bytes(const struct id_table *table)
{
	return map_bytes(&table->blocks) + map_bytes(&table->large_ids);
}

static uint64_t place_in(uint64_t block, uint64_t id)
{
	return block - 1 + id % BLOCK_IDS * sizeof(uint64_t);
}

/* The record's offset plus one, or 0. A record starts with its size. */
static uint64_t find(const struct id_table *table, struct scratch *scratch, uint64_t id)
{
	if (id >= FIRST_LARGE_ID)
		return map_get(&table->large_ids, id);

	uint64_t block = map_get(&table->blocks, id / BLOCK_IDS), found = 0;

	if (block)
		scratch_read(scratch, place_in(block, id), &found, sizeof(found));
	return found;
}

bool id_table_add(struct id_table *table, struct scratch *scratch, uint64_t id, const void *record,
		  size_t size)
{
	if (find(table, scratch, id))
		return false;

	uint64_t added = 1 + scratch_add(scratch, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));

	scratch_add(scratch, record, size);
	table->count++;
	if (id >= FIRST_LARGE_ID) {
		map_put(&table->large_ids, id, added);
		return true;
	}
	if (!map_get(&table->blocks, id / BLOCK_IDS))
		map_put(&table->blocks, id / BLOCK_IDS,
			1 + scratch_reserve(scratch, BLOCK_IDS * sizeof(uint64_t)));
	scratch_write(scratch, place_in(map_get(&table->blocks, id / BLOCK_IDS), id), &added,
		      sizeof(added));
	return true;
}

void *id_table_get(const struct id_table *table, struct scratch *scratch, uint64_t id,
		   struct arena *arena)
{
	uint64_t found = find(table, scratch, id);
	uint32_t size;

	if (!found)
		return NULL;
	scratch_read(scratch, found - 1, &size, sizeof(size));

	void *record = arena_alloc(arena, size + 1);

	scratch_read(scratch, found - 1 + sizeof(size), record, size);
	return scratch->failure ? NULL : record;
}
