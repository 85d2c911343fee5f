#include "core/profile/store/identity_table.h"

void identity_table_free(struct identity_table *table)
{
	map_free(&table->by_id);
	map_free(&table->latest);
	string_pool_free(&table->strings);
	arena_free(&table->arena);
}

size_t identity_table_bytes(const struct identity_table *table)
{
	return map_bytes(&table->by_id) + map_bytes(&table->latest) +
	       string_pool_bytes(&table->strings) + table->arena.bytes;
}

const struct identity *identity_table_add(struct identity_table *table,
					  const struct identity *identity)
{
	struct identity *copy = map_get_pointer(&table->by_id, identity->id);

	if (copy)
		return copy;
	copy = arena_copy(&table->arena, identity, sizeof(*identity));
	for (size_t i = 0; i < IDENTITY_TEXTS; i++) {
		const char **text = identity_text(copy, i);

		*text = string_pool_intern(&table->strings, *text);
	}
	map_put_pointer(&table->by_id, copy->id, copy);
	return copy;
}

void identity_table_set_latest(struct identity_table *table, identity_id id)
{
	const struct identity *identity = identity_table_find(table, id);

	if (identity)
		map_put_pointer(&table->latest, identity_key(identity), identity);
}

void identity_table_keep(struct identity_table *table, const struct identity_table *old,
			 identity_id id)
{
	const struct identity *kept = identity_table_find(old, id);

	if (kept)
		identity_table_add(table, kept);
	for (const struct identity *at = latest_identity(old, kept);
	     at && !latest_identity(table, at); at = parent_identity(old, at))
		identity_table_set_latest(table, identity_table_add(table, at)->id);
}
