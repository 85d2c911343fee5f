/* Records by id, kept in a scratch. Ids that run densely from 0 take almost no other memory. */
#pragma once

#include "core/base/arena.h"
#include "core/base/map.h"
#include "core/format/io/scratch.h"

/* Zero is empty. Each map's values are offsets in the scratch, plus one. */
struct id_table {
	size_t count;
	struct map blocks; /* of the small ids: arrays of such offsets */
	struct map large_ids;
};

void id_table_free(struct id_table *table);
size_t id_table_bytes(const struct id_table *table);

/* False if the id has a record already. */
bool id_table_add(struct id_table *table, struct scratch *scratch, uint64_t id, const void *record,
		  size_t size);

/* A copy of the record in the arena, followed by a NUL; or NULL. */
void *id_table_get(const struct id_table *table, struct scratch *scratch, uint64_t id,
		   struct arena *arena);
