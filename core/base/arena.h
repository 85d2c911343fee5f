/* Memory that is freed all at once. A zeroed struct is an empty arena. */
#pragma once

#include "core/base/alloc.h"

struct arena {
	struct arena_block *newest;
	size_t used;  /* bytes used in the newest block */
	size_t bytes; /* total size of all blocks */
};

/* Returns zeroed memory, aligned to 8 bytes. */
never_null void *arena_alloc(struct arena *arena, size_t size);
never_null void *arena_copy(struct arena *arena, const void *bytes, size_t size);
never_null char *arena_strndup(struct arena *arena, const char *text, size_t length);

/* Returns NULL for NULL. */
char *arena_strdup(struct arena *arena, const char *text);

void arena_free(struct arena *arena);
