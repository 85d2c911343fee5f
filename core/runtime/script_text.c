#include "core/runtime/script_text.h"

#include "core/base/reader.h"

#define REPLACEMENT_CHARACTER 0xfffd

static void add_character(struct buffer *utf8, uint32_t character)
{
	static const uint8_t lead_bits[] = {0, 0xc0, 0xe0, 0xf0};

	if (character >= 0xdc80 && character <= 0xdcff) {
		buffer_add_byte(utf8, (uint8_t)character);
		return;
	}
	if (!character || character > 0x10ffff || (character >= 0xd800 && character <= 0xdfff))
		character = REPLACEMENT_CHARACTER;

	unsigned following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	buffer_add_byte(utf8, (uint8_t)(lead_bits[following] | character >> 6 * following));
	while (following--)
		buffer_add_byte(utf8, 0x80 | (character >> 6 * following & 0x3f));
}

void script_text_add(struct buffer *utf8, const void *data, size_t size, unsigned unit)
{
	struct reader characters = reader_over(data, size);

	if (unit != 1 && unit != 2 && unit != 4)
		return;
	while (reader_left(&characters) >= unit) {
		uint32_t character = 0;

		reader_copy(&characters, unit, &character);
		add_character(utf8, character);
	}
}
