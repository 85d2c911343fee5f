#include "symbols/files/build_id.h"

#define PERF_ID_SIZE 20

struct build_id_text build_id_text(const struct build_id *id)
{
	struct build_id_text hex = {""};

	/* Each new frame needs it, and snprintf took a tenth of the time for naming one. */
	for (size_t i = 0; i < 2 * (size_t)id->size; i++)
		hex.text[i] = (HEX_DIGITS)[id->bytes[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
	return hex;
}

bool build_id_matches(const struct build_id *a, const struct build_id *b)
{
	if (!a->size || !b->size)
		return false;
	if (a->size == b->size)
		return memcmp(a->bytes, b->bytes, a->size) == 0;
	if (a->size != PERF_ID_SIZE && b->size != PERF_ID_SIZE)
		return false;
	for (size_t i = 0; i < PERF_ID_SIZE; i++)
		if ((i < a->size ? a->bytes[i] : 0) != (i < b->size ? b->bytes[i] : 0))
			return false;
	return true;
}

struct build_id build_id_from_bytes(struct reader bytes)
{
	struct build_id id = {0};

	if (reader_left(&bytes) <= BUILD_ID_MAX) {
		id.size = (uint8_t)reader_left(&bytes);
		reader_copy(&bytes, id.size, id.bytes);
	}
	return id;
}

struct reader note_find(struct reader notes, const char *owner, uint32_t type)
{
	while (reader_left(&notes)) {
		uint64_t name_size = reader_u32(&notes), size = reader_u32(&notes);
		uint32_t found_type = reader_u32(&notes);
		const char *name = reader_bytes(&notes, ALIGN_UP(name_size, 4));
		struct reader contents = reader_part(&notes, size);

		if (notes.failed || !name_size)
			break;
		if (found_type == type && name_size > strlen(owner) &&
		    memcmp(name, owner, strlen(owner) + 1) == 0)
			return contents;
		reader_skip(&notes, ALIGN_UP(size, 4) - size);
	}
	return (struct reader){0};
}
