/* Reads CPython's dicts, and the attributes of instances, which may be kept without a dict. */
#pragma once

#include "core/runtime/python/python_objects_private.h"

#define DICT_BATCH_MAX 128

/* Where a dict's parts were when it was opened. */
struct python_dict {
	uint64_t indices, entries;
	uint64_t values; /* 0 unless the dict is split: its entries then hold only shared keys */
	uint32_t index_count, entry_count;
	uint8_t index_size, entry_size;
};

struct python_entry {
	uint64_t key, value; /* the value is 0 if the entry is deleted or not set */
};

bool python_dict_open(struct python_objects *objects, uint64_t address, struct python_dict *dict);

/* Opens what `__dict__` would give for the instance. */
bool python_attributes_open(struct python_objects *objects, uint64_t instance, uint64_t type,
			    struct python_dict *dict);

/* A number that changes when a key is added. */
static inline uint64_t python_dict_stamp(const struct python_dict *dict)
{
	return hash_combine(dict->entries, dict->entry_count);
}

/* Reads up to `room` entries, at most DICT_BATCH_MAX. Returns how many; 0 past the last. */
size_t python_dict_entries(const struct python_objects *objects, const struct python_dict *dict,
			   uint32_t first, struct python_entry *entries, size_t room);

/*
 * Returns the value for a str, or 0. The hash of a str is secret, so this reads every key in turn
 * unless entry `*hint` is the one. It stores the entry's number there.
 */
uint64_t python_dict_get_text(struct python_objects *objects, const struct python_dict *dict,
			      const char *key, uint32_t *hint);

/* Returns the value for an int below 2^61 - 1, or 0. */
uint64_t python_dict_get_int(struct python_objects *objects, const struct python_dict *dict,
			     uint64_t key);
