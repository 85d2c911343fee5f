/* A profile's identities, and the latest of each process. A zeroed struct is empty. */
#pragma once

#include "core/base/map.h"
#include "core/base/string_pool.h"
#include "core/model/identity.h"

struct identity_table {
	struct map by_id;
	struct map latest; /* by identity_key */
	struct string_pool strings;
	struct arena arena;
};

void identity_table_free(struct identity_table *table);
size_t identity_table_bytes(const struct identity_table *table);

/* Copies it, unless the table has its id already. */
const struct identity *identity_table_add(struct identity_table *table,
					  const struct identity *identity);

void identity_table_set_latest(struct identity_table *table, identity_id id);

/* Copies one from `old`, with the latest of its process and of each ancestor. */
void identity_table_keep(struct identity_table *table, const struct identity_table *old,
			 identity_id id);

/* Each of these returns NULL if there is none. */

static inline const struct identity *identity_table_find(const struct identity_table *table,
							 identity_id id)
{
	return map_get_pointer(&table->by_id, id);
}

static inline const struct identity *latest_identity(const struct identity_table *table,
						     const struct identity *of)
{
	return of ? map_get_pointer(&table->latest, identity_key(of)) : NULL;
}

/* A damaged file can make a cycle of parents. */
static inline const struct identity *parent_identity(const struct identity_table *table,
						     const struct identity *of)
{
	return of->parent_pid ? map_get_pointer(&table->latest, identity_parent_key(of)) : NULL;
}
