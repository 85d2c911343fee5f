/* Interned strings: equal text has the same pointer and id. A zeroed struct is empty. */
#pragma once

#include "core/base/arena.h"
#include "core/base/index.h"
#include "core/base/vec.h"

struct string_pool {
	struct arena arena;
	struct index index;
	VEC(const char *) strings; /* indexed by id - 1 */
};

/* Ids count from 1, in order of insertion. */
uint32_t string_pool_id(struct string_pool *pool, const char *text);

/* The result is valid until the pool is freed. Returns NULL for NULL. */
const char *string_pool_intern(struct string_pool *pool, const char *text);

size_t string_pool_bytes(const struct string_pool *pool);
void string_pool_free(struct string_pool *pool);
