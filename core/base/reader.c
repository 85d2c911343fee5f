#include "core/base/reader.h"

static uint64_t read_leb(struct reader *reader, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = reader_u8(reader);

		if (reader->failed)
			return 0;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return value;
	}
	reader_fail(reader);
	return 0;
}

uint64_t reader_uleb(struct reader *reader)
{
	return read_leb(reader, false);
}

int64_t reader_sleb(struct reader *reader)
{
	return (int64_t)read_leb(reader, true);
}

const char *reader_string(struct reader *reader)
{
	size_t left = reader_left(reader);
	size_t length = left ? strnlen((const char *)reader->data + reader->position, left) : 0;
	const char *text = reader_bytes(reader, length + 1);

	return text ? text : "";
}
