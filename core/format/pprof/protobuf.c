#include "core/format/pprof/protobuf.h"

void protobuf_put_varint(struct buffer *message, uint64_t value)
{
	uint8_t bytes[10];
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		bytes[size++] = (uint8_t)(value | 0x80);
	bytes[size++] = (uint8_t)value;
	buffer_add(message, bytes, size);
}

void protobuf_put_number(struct buffer *message, uint32_t field, uint64_t value)
{
	if (!value)
		return;
	protobuf_put_varint(message, field << 3 | WIRE_VARINT);
	protobuf_put_varint(message, value);
}

void protobuf_put_bytes(struct buffer *message, uint32_t field, const void *bytes, size_t size)
{
	protobuf_put_varint(message, field << 3 | WIRE_BYTES);
	protobuf_put_varint(message, size);
	buffer_add(message, bytes, size);
}

void protobuf_put_part(struct buffer *message, uint32_t field, struct buffer *part)
{
	protobuf_put_bytes(message, field, part->data, part->size);
	buffer_clear(part);
}

bool protobuf_read_head(struct reader *message, struct protobuf_field *field)
{
	uint64_t key = reader_uleb(message);

	*field = (struct protobuf_field){.number = key >> 3, .type = key & 7};
	if (!field->number)
		return false;
	switch (field->type) {
	case WIRE_VARINT:
		field->value = reader_uleb(message);
		break;
	case WIRE_FIXED64:
		field->value = reader_u64(message);
		break;
	case WIRE_FIXED32:
		field->value = reader_u32(message);
		break;
	case WIRE_BYTES:
		field->size = reader_uleb(message);
		break;
	default:
		return false;
	}
	return !message->failed;
}

bool protobuf_next(struct reader *message, struct protobuf_field *field)
{
	if (!reader_left(message))
		return false;
	if (!protobuf_read_head(message, field))
		reader_fail(message);
	field->bytes = reader_part(message, field->size);
	return !message->failed;
}

bool protobuf_read_numbers(struct reader message, size_t count, uint64_t *numbers)
{
	struct protobuf_field field;

	memset(numbers, 0, count * sizeof(*numbers));
	while (protobuf_next(&message, &field))
		if (field.number < count)
			numbers[field.number] = field.value;
	return !message.failed;
}

bool protobuf_read_repeated(struct protobuf_field *field, number_list *numbers)
{
	if (field->type != WIRE_BYTES)
		vec_push(numbers, field->value);
	while (reader_left(&field->bytes))
		vec_push(numbers, reader_uleb(&field->bytes));
	return !field->bytes.failed;
}
