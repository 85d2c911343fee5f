/*
 * The one bounds-checked reader for binary input, in little-endian order. A read past the end
 * returns zero or NULL and sets `failed`, which stays set: parse a structure, then check once.
 */
#pragma once

#include "core/base/util.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the host must be little-endian");

struct reader {
	const uint8_t *data;
	size_t size;
	size_t position;
	bool failed;
};

static inline struct reader reader_over(const void *data, size_t size)
{
	return (struct reader){.data = data, .size = size};
}

static inline size_t reader_left(const struct reader *reader)
{
	return reader->size - reader->position;
}

static inline void reader_fail(struct reader *reader)
{
	reader->failed = true;
	reader->position = reader->size;
}

/* Returns a pointer to the next `size` bytes, which may be unaligned. */
static inline const void *reader_bytes(struct reader *reader, uint64_t size)
{
	if (unlikely(size > reader_left(reader) || !reader->data)) {
		if (size)
			reader_fail(reader);
		return NULL;
	}
	reader->position += size;
	return reader->data + reader->position - size;
}

/* As reader_bytes, where the count is untrusted and the product could overflow. */
static inline const void *reader_array(struct reader *reader, uint64_t count, size_t item_size)
{
	uint64_t size;

	return reader_bytes(reader,
			    __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

static inline void reader_skip(struct reader *reader, uint64_t size)
{
	reader_bytes(reader, size);
}

static inline void reader_seek(struct reader *reader, uint64_t position)
{
	if (position > reader->size || reader->failed)
		reader_fail(reader);
	else
		reader->position = position;
}

static inline void reader_copy(struct reader *reader, size_t size, void *out)
{
	const void *bytes = reader_bytes(reader, size);

	if (likely(bytes))
		memcpy(out, bytes, size);
	else
		memset(out, 0, size);
}

#define READER_INTEGER(bits)                                                                       \
	static inline uint##bits##_t reader_u##bits(struct reader *reader)                         \
	{                                                                                          \
		uint##bits##_t value;                                                              \
		reader_copy(reader, sizeof(value), &value);                                        \
		return value;                                                                      \
	}

READER_INTEGER(8)
READER_INTEGER(16)
READER_INTEGER(32)
READER_INTEGER(64)

/* Skips the next `size` bytes, and returns a reader over them. */
static inline struct reader reader_part(struct reader *reader, uint64_t size)
{
	const void *bytes = reader_bytes(reader, size);

	return (struct reader){.data = bytes, .size = bytes ? size : 0, .failed = reader->failed};
}

/* DWARF's ULEB128, which is also protobuf's and Go's varint. */
uint64_t reader_uleb(struct reader *reader);
int64_t reader_sleb(struct reader *reader);

/* Returns the next NUL-terminated string, or "" on failure. */
const char *reader_string(struct reader *reader);
