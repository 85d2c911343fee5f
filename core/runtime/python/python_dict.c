/* The structure is described at the top of CPython's Objects/dictobject.c. */
#include "core/runtime/python/python_dict.h"

#define INDEX_COUNT_LOG_MAX 30
#define KEYS_HEADER_MAX 40
#define SEARCHED_ENTRIES_MAX 32768
#define PROBES_MAX 64
#define PERTURB_SHIFT 5

/* An entry ends with a key and a value. A hash comes first unless the keys are known to be str. */
#define HASHED_ENTRY_SIZE (POINTER_SIZE + sizeof(struct python_entry))
#define KEYS_OF_ANY_TYPE 0

#define INDEX_EMPTY (-1)

/* False if the size is not one that a dict can have. */
static bool read_index_shape(const struct python_object_offsets *in, const uint8_t *header,
			     struct python_dict *dict)
{
	uint64_t count;

	if (in->keys_index_size) {
		unsigned count_log = header[in->keys_size];
		unsigned size_log = header[in->keys_index_size] - count_log;

		if (count_log > INDEX_COUNT_LOG_MAX || size_log > 3)
			return false;
		dict->index_count = 1U << count_log;
		dict->index_size = 1U << size_log;
		return true;
	}
	memcpy(&count, header + in->keys_size, sizeof(count));
	dict->index_count = (uint32_t)count;
	dict->index_size = count <= UINT8_MAX ? 1 : count <= UINT16_MAX ? 2 : 4;
	return count && powerof2(count) && count <= 1U << INDEX_COUNT_LOG_MAX;
}

static bool open_keys(const struct python_objects *objects, uint64_t keys, uint64_t values,
		      struct python_dict *dict)
{
	const struct python_object_offsets *in = &objects->layout->in;
	uint8_t header[KEYS_HEADER_MAX];
	uint64_t count;

	if (!python_read(objects, keys, header, sizeof(header)) ||
	    !read_index_shape(in, header, dict))
		return false;
	memcpy(&count, header + in->keys_count, sizeof(count));
	dict->entry_count = (uint32_t)count;
	dict->entry_size = in->keys_kind && header[in->keys_kind] != KEYS_OF_ANY_TYPE
				   ? sizeof(struct python_entry)
				   : HASHED_ENTRY_SIZE;
	dict->indices = keys + in->keys_indices;
	dict->entries = dict->indices + (uint64_t)dict->index_count * dict->index_size;
	dict->values = values ? values + in->values_items : 0;
	if (values && objects->layout->in.attribute_form == ATTRIBUTES_INLINE) {
		uint8_t capacity = (uint8_t)python_read_word(objects, values, in->values_capacity);

		dict->entry_count = MIN(dict->entry_count, capacity);
	}
	return count <= dict->index_count;
}

bool python_dict_open(struct python_objects *objects, uint64_t address, struct python_dict *dict)
{
	const struct python_object_offsets *in = &objects->layout->in;
	struct python_object object;

	return python_read_as(objects, address, PYTHON_DICT, &object) &&
	       open_keys(objects, python_member(&object, in->dict_keys),
			 python_member(&object, in->dict_values), dict);
}

/* The values that go with the type's shared keys; 0 if the instance has a dict instead. */
static uint64_t managed_values(const struct python_objects *objects, uint64_t instance,
			       uint64_t type, uint64_t type_flags)
{
	const struct python_layout *layout = objects->layout;
	uint64_t values;

	switch (layout->in.attribute_form) {
	case ATTRIBUTES_TWO_POINTERS:
		return python_read_word(objects, instance - layout->in.managed_values, 0);
	case ATTRIBUTES_TAGGED:
		values = python_read_word(objects, instance - layout->in.managed_dict, 0);
		return values & 1 ? values + 1 : 0;
	default:
		if (!(type_flags & TYPE_HAS_INLINE_VALUES))
			return 0;
		values = instance + python_read_word(objects, type, layout->type_size);
		return (uint8_t)python_read_word(objects, values, layout->in.values_valid) ? values
											   : 0;
	}
}

bool python_attributes_open(struct python_objects *objects, uint64_t instance, uint64_t type,
			    struct python_dict *dict)
{
	const struct python_object_offsets *in = &objects->layout->in;
	uint64_t flags = in->attribute_form == ATTRIBUTES_UNMANAGED
				 ? 0
				 : python_read_word(objects, type, in->type_flags);

	if (!(flags & TYPE_HAS_MANAGED_DICT)) {
		int64_t offset = (int64_t)python_read_word(objects, type, in->type_dict_offset);

		return offset > 0 &&
		       python_dict_open(objects, python_read_word(objects, instance, offset), dict);
	}

	uint64_t values = managed_values(objects, instance, type, flags);

	if (values)
		return open_keys(objects, python_read_word(objects, type, in->type_shared_keys),
				 values, dict);
	return python_dict_open(objects, python_read_word(objects, instance - in->managed_dict, 0),
				dict);
}

size_t python_dict_entries(const struct python_objects *objects, const struct python_dict *dict,
			   uint32_t first, struct python_entry *entries, size_t room)
{
	uint8_t bytes[DICT_BATCH_MAX * HASHED_ENTRY_SIZE];
	uint64_t values[DICT_BATCH_MAX];
	size_t size = dict->entry_size;

	if (first >= dict->entry_count)
		return 0;

	size_t count = MIN(MIN(room, DICT_BATCH_MAX), dict->entry_count - first);

	if (!python_read(objects, dict->entries + first * size, bytes, count * size) ||
	    (dict->values && !python_read(objects, dict->values + first * POINTER_SIZE, values,
					  count * POINTER_SIZE)))
		return 0;
	for (size_t i = 0; i < count; i++) {
		memcpy(&entries[i], bytes + (i + 1) * size - sizeof(*entries), sizeof(*entries));
		if (dict->values)
			entries[i].value = values[i];
	}
	return count;
}

static bool is_entry_for(struct python_objects *objects, const struct python_entry *entry,
			 const char *key)
{
	return entry->value && python_text_equals(objects, entry->key, key);
}

uint64_t python_dict_get_text(struct python_objects *objects, const struct python_dict *dict,
			      const char *key, uint32_t *hint)
{
	struct python_entry entries[DICT_BATCH_MAX];

	if (python_dict_entries(objects, dict, *hint, entries, 1) &&
	    is_entry_for(objects, entries, key))
		return entries->value;
	for (uint32_t first = 0; first < SEARCHED_ENTRIES_MAX; first += DICT_BATCH_MAX) {
		size_t count = python_dict_entries(objects, dict, first, entries, DICT_BATCH_MAX);

		if (!count)
			break;
		for (uint32_t i = 0; i < count; i++) {
			if (is_entry_for(objects, &entries[i], key)) {
				*hint = first + i;
				return entries[i].value;
			}
		}
	}
	return 0;
}

/* The number of the entry in a slot of the hash table. It is negative if there is none. */
static int64_t read_index(const struct python_objects *objects, const struct python_dict *dict,
			  uint64_t slot)
{
	unsigned unused_bits = 64 - 8 * dict->index_size;
	uint64_t index = 0;

	if (!python_read(objects, dict->indices + slot * dict->index_size, &index,
			 dict->index_size))
		return INDEX_EMPTY;
	return (int64_t)(index << unused_bits) >> unused_bits;
}

/* Such an int is its own hash, so this follows the slots that CPython would try. */
uint64_t python_dict_get_int(struct python_objects *objects, const struct python_dict *dict,
			     uint64_t key)
{
	uint64_t slot = key, perturb = key;

	for (unsigned i = 0; i < PROBES_MAX && dict->entry_size == HASHED_ENTRY_SIZE; i++) {
		struct {
			uint64_t hash, key, value;
		} entry;
		struct python_object number;
		int64_t index = read_index(objects, dict, slot & (dict->index_count - 1));

		if (index == INDEX_EMPTY)
			break;
		if (index >= 0 && index < dict->entry_count &&
		    python_read(objects, dict->entries + index * sizeof(entry), &entry,
				sizeof(entry)) &&
		    entry.hash == key && python_read_as(objects, entry.key, PYTHON_INT, &number))
			return entry.value;
		perturb >>= PERTURB_SHIFT;
		slot = slot * 5 + perturb + 1;
	}
	return 0;
}
