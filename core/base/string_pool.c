#include "core/base/string_pool.h"

uint32_t string_pool_id(struct string_pool *pool, const char *text)
{
	uint64_t hash = hash_text(0, text);
	struct index_search search = index_search(&pool->index, hash);
	uint32_t id;

	while ((id = index_next(&search)))
		if (strcmp(pool->strings.items[id - 1], text) == 0)
			return id;
	vec_push(&pool->strings, arena_strdup(&pool->arena, text));
	id = (uint32_t)pool->strings.count;
	index_add(&pool->index, hash, id);
	return id;
}

const char *string_pool_intern(struct string_pool *pool, const char *text)
{
	if (!text)
		return NULL;

	uint32_t id = string_pool_id(pool, text);

	return pool->strings.items[id - 1];
}

size_t string_pool_bytes(const struct string_pool *pool)
{
	return pool->arena.bytes + index_bytes(&pool->index) + vec_bytes(&pool->strings);
}

void string_pool_free(struct string_pool *pool)
{
	arena_free(&pool->arena);
	index_free(&pool->index);
	vec_free(&pool->strings);
}
