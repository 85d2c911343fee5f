#include "core/format/pprof/pprof_tally.h"

uint64_t *tally_sums(struct tally *tally, const struct buffer *key, size_t count)
{
	const char *bytes = buffer_text(key);
	uint64_t hash = hash_bytes(0, bytes, key->size);
	struct index_search search = index_search(&tally->index, hash);

	for (uint32_t id; (id = index_next(&search));) {
		const struct tally_entry *entry = &tally->entries.items[id - 1];

		if (entry->key_size == key->size && memcmp(entry->key, bytes, key->size) == 0)
			return entry->sums;
	}
	vec_push(&tally->entries,
		 (struct tally_entry){
			 .key = arena_copy(&tally->arena, bytes, key->size),
			 .key_size = key->size,
			 .sums = arena_alloc(&tally->arena, count * sizeof(uint64_t)),
		 });
	index_add(&tally->index, hash, (uint32_t)tally->entries.count);
	return vec_last(&tally->entries).sums;
}

size_t tally_bytes(const struct tally *tally)
{
	return vec_bytes(&tally->entries) + index_bytes(&tally->index) + tally->arena.bytes;
}

void tally_free(struct tally *tally)
{
	vec_free(&tally->entries);
	index_free(&tally->index);
	arena_free(&tally->arena);
}
