#include "core/base/arena.h"

#define SMALLEST_BLOCK ((size_t)512)
#define LARGEST_BLOCK (64 * KIB)

struct arena_block {
	struct arena_block *older;
	size_t size;
	uint64_t memory[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
	size = ALIGN_UP(size, sizeof(uint64_t));
	if (!arena->newest || size > arena->newest->size - arena->used) {
		size_t usual = CLAMP(arena->bytes, SMALLEST_BLOCK, LARGEST_BLOCK);
		size_t room = MAX(size, usual);
		struct arena_block *block = xmalloc(sizeof(*block) + room);

		block->older = arena->newest;
		block->size = room;
		arena->newest = block;
		arena->used = 0;
		arena->bytes += room;
	}

	void *memory = (char *)arena->newest->memory + arena->used;

	arena->used += size;
	return memset(memory, 0, size);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	void *copy = arena_alloc(arena, size);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	length = strnlen(text, length);
	return memcpy(arena_alloc(arena, length + 1), text, length);
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return text ? arena_copy(arena, text, strlen(text) + 1) : NULL;
}

void arena_free(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *block = arena->newest;

		arena->newest = block->older;
		free(block);
	}
	*arena = (struct arena){0};
}
