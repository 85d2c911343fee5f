/* Sums the values of samples whose stack and labels are the same bytes. Zero is empty. */
#pragma once

#include "core/base/arena.h"
#include "core/base/index.h"
#include "core/base/text.h"

struct tally_entry {
	const void *key;
	size_t key_size;
	uint64_t *sums;
};

struct tally {
	VEC(struct tally_entry) entries; /* in order of insertion */
	struct index index;
	struct arena arena;
};

/* Returns the key's `count` sums, which start at zero. `count` must not vary for a key. */
never_null uint64_t *tally_sums(struct tally *tally, const struct buffer *key, size_t count);

size_t tally_bytes(const struct tally *tally);
void tally_free(struct tally *tally);
