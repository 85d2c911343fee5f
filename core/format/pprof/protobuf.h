/* The wire format of protocol buffers, as far as pprof needs it. */
#pragma once

#include "core/base/reader.h"
#include "core/base/text.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

/* The most bytes in a field's head: its key, and then its number or its length. */
#define PROTOBUF_HEAD_MAX 20

void protobuf_put_varint(struct buffer *message, uint64_t value);

/* Zero is every number's default, and is left out. */
void protobuf_put_number(struct buffer *message, uint32_t field, uint64_t value);
void protobuf_put_bytes(struct buffer *message, uint32_t field, const void *bytes, size_t size);

/* Adds `part` as one field, and empties it. */
void protobuf_put_part(struct buffer *message, uint32_t field, struct buffer *part);

struct protobuf_field {
	uint64_t number;
	enum wire_type type;
	uint64_t value;	     /* of a number */
	uint64_t size;	     /* of WIRE_BYTES */
	struct reader bytes; /* those bytes */
};

/* Reads all but the field's `bytes`. False if invalid; the reader fails only if cut off. */
bool protobuf_read_head(struct reader *message, struct protobuf_field *field);

/* False at the end of the message, or with the reader failed if the message is malformed. */
bool protobuf_next(struct reader *message, struct protobuf_field *field);

/* Reads a message's plain numbers, by field, and returns whether it was well formed. */
bool protobuf_read_numbers(struct reader message, size_t count, uint64_t *numbers);

typedef VEC(uint64_t) number_list;

/* Adds a repeated field's numbers, packed or not, and returns whether they were well formed. */
bool protobuf_read_repeated(struct protobuf_field *field, number_list *numbers);
