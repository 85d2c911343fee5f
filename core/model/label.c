/* A packed label is its key and a NUL, a byte for its type, then 8 bytes or a text and a NUL. */
#include "core/model/label.h"

#include <inttypes.h>

#define DEVICE_MINOR_BITS 20

void label_add(struct buffer *packed, const struct label *label)
{
	buffer_add(packed, label->key, strlen(label->key) + 1);
	buffer_add_byte(packed, (uint8_t)label->type);
	if (label->type == LABEL_TEXT)
		buffer_add(packed, label->text, strlen(label->text) + 1);
	else
		buffer_add(packed, &label->number, sizeof(label->number));
}

void label_add_text(struct buffer *packed, const char *key, const char *text)
{
	label_add(packed, &(struct label){.key = key, .type = LABEL_TEXT, .text = text});
}

void label_add_list(struct buffer *packed, struct label_list list)
{
	if (list.size)
		buffer_add(packed, list.data, list.size);
}

bool label_next(struct label_list *rest, struct label *label)
{
	if (!rest->size)
		return false;

	const char *type = rest->data + strlen(rest->data) + 1, *value = type + 1;
	size_t value_size = *type == LABEL_TEXT ? strlen(value) + 1 : sizeof(label->number);

	*label = (struct label){.key = rest->data, .type = (enum label_type)type[0]};
	if (label->type == LABEL_TEXT)
		label->text = value;
	else
		memcpy(&label->number, value, value_size);
	rest->size -= (size_t)(value - rest->data) + value_size;
	rest->data = value + value_size;
	return true;
}

const char *label_format(const struct label *label, struct figure *digits)
{
	size_t size = sizeof(digits->text);
	uint64_t number = label->number;

	switch (label->type) {
	case LABEL_TEXT:
		return label->text;
	case LABEL_UNSIGNED:
		snprintf(digits->text, size, "%" PRIu64, number);
		break;
	case LABEL_SIGNED:
		snprintf(digits->text, size, "%" PRId64, (int64_t)number);
		break;
	case LABEL_ADDRESS:
		snprintf(digits->text, size, "0x%" PRIx64, number);
		break;
	case LABEL_DEVICE:
		snprintf(digits->text, size, "%" PRIu64 ":%" PRIu64, number >> DEVICE_MINOR_BITS,
			 number & ((1 << DEVICE_MINOR_BITS) - 1));
		break;
	}
	return digits->text;
}

const char *label_value(struct label_list list, const char *key, struct figure *digits)
{
	for (struct label label; label_next(&list, &label);)
		if (strcmp(label.key, key) == 0)
			return label_format(&label, digits);
	return NULL;
}

/* Parses the formatted value, so that a number weighs the same after being saved as text. */
uint64_t label_amount(struct label_list list, const char *key)
{
	struct figure digits;
	const char *text = label_value(list, key, &digits) ?: "";

	errno = 0;

	uint64_t amount = strtoull(text, NULL, starts_with(text, "0x") ? 16 : 10);

	return errno || text[strspn(text, " ")] == '-' ? 0 : amount;
}
