/* Interned strings: equal text gives the same pointer and id. Zero is an empty pool. */
#pragma once

#include "core/base/arena.h"
#include "core/base/index.h"
#include "core/base/vec.h"

struct string_pool {
	struct arena arena;
	struct index index;
	VEC(const char *) strings; /* by id, less one */
};

/* Ids count from 1, in order of first sight. */
uint32_t string_pool_id(struct string_pool *pool, const char *text);

/* Valid until the pool is freed. NULL stays NULL. */
const char *string_pool_intern(struct string_pool *pool, const char *text);

size_t string_pool_bytes(const struct string_pool *pool);
void string_pool_free(struct string_pool *pool);
