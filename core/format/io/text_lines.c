#include "core/format/io/text_lines.h"

#include <inttypes.h>

#define BYTE_ORDER_MARK 0xfeff
#define BYTE_ORDER_MARK_UTF8 "\xef\xbb\xbf"
#define REPLACEMENT 0xfffd
#define LAST_CHARACTER 0x10ffff
#define WIDEST_UNIT 4

static uint32_t read_unit(struct reader *reader, struct encoding encoding)
{
	if (encoding.width == 2)
		return encoding.big_endian ? __builtin_bswap16(reader_u16(reader))
					   : reader_u16(reader);
	return encoding.big_endian ? __builtin_bswap32(reader_u32(reader)) : reader_u32(reader);
}

static bool is_plain_ascii(uint32_t unit)
{
	return (unit >= ' ' && unit <= '~') || unit == '\t' || unit == '\n' || unit == '\r';
}

struct encoding encoding_detect(struct reader head)
{
	static const struct encoding wide[] = {{4, false}, {4, true}, {2, false}, {2, true}};

	for (size_t i = 0; i < ARRAY_SIZE(wide); i++) {
		struct reader units = head;
		uint32_t first = read_unit(&units, wide[i]), second = read_unit(&units, wide[i]);

		if (first == BYTE_ORDER_MARK || (is_plain_ascii(first) && is_plain_ascii(second)))
			return wide[i];
	}
	return (struct encoding){.width = 1};
}

struct lines lines_over(struct byte_stream *stream)
{
	return (struct lines){.stream = stream,
			      .encoding =
				      encoding_detect(byte_stream_peek(stream, 2 * WIDEST_UNIT))};
}

void lines_free(struct lines *lines)
{
	buffer_free(&lines->text);
}

static void add_character(struct buffer *text, uint32_t character)
{
	static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
	int trailing = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	buffer_add_byte(text, (uint8_t)(leads[trailing] | character >> 6 * trailing));
	while (trailing--)
		buffer_add_byte(text, 0x80 | ((character >> 6 * trailing) & 0x3f));
}

static bool is_surrogate(uint32_t unit, uint32_t half)
{
	return (unit & ~UINT32_C(0x3ff)) == half;
}

/* False at the end of the stream. */
static bool next_wide_character(struct lines *lines, uint32_t *character)
{
	const uint32_t high = 0xd800, low = 0xdc00;
	unsigned width = lines->encoding.width;
	struct reader units = byte_stream_peek(lines->stream, width);

	*character = read_unit(&units, lines->encoding);
	if (!byte_stream_skip(lines->stream, width))
		return false;
	if (is_surrogate(*character, high)) {
		units = byte_stream_peek(lines->stream, width);

		uint32_t second = read_unit(&units, lines->encoding);

		if (is_surrogate(second, low) && byte_stream_skip(lines->stream, width))
			*character = 0x10000 + ((*character - high) << 10) + (second - low);
	}
	if (*character > LAST_CHARACTER || is_surrogate(*character, high) ||
	    is_surrogate(*character, low))
		*character = REPLACEMENT;
	return true;
}

/* Each adds text up to a line ending, and returns that: 0 if the stream or the room ended first. */

static char read_wide_text(struct lines *lines)
{
	uint32_t character;

	while (lines->text.size <= LINE_LENGTH_MAX && next_wide_character(lines, &character)) {
		if (character == '\n' || character == '\r')
			return (char)character;
		add_character(&lines->text, character);
	}
	return 0;
}

static char read_narrow_text(struct lines *lines)
{
	struct reader part;

	while (lines->text.size <= LINE_LENGTH_MAX &&
	       (part = byte_stream_peek(lines->stream, 1)).size) {
		size_t length = 0;

		while (length < part.size && part.data[length] != '\n' && part.data[length] != '\r')
			length++;
		buffer_add(&lines->text, part.data, length);
		byte_stream_skip(lines->stream, MIN(length + 1, part.size));
		if (length < part.size)
			return (char)part.data[length];
	}
	return 0;
}

/* Files that were joined end to end have one at the start of each. */
static void drop_byte_order_mark(struct buffer *text)
{
	size_t size = strlen(BYTE_ORDER_MARK_UTF8);

	if (starts_with(text->data, BYTE_ORDER_MARK_UTF8)) {
		text->size -= size;
		memmove(text->data, text->data + size, text->size + 1);
	}
}

struct error *lines_next(struct lines *lines, bool *found)
{
	char ending;
	bool is_half_of_crlf;

	buffer_clear(&lines->text);
	buffer_add_text(&lines->text, "");
	lines->number++;
	do {
		ending = (lines->encoding.width == 1 ? read_narrow_text : read_wide_text)(lines);
		is_half_of_crlf = lines->after_return && ending == '\n' && !lines->text.size;
		lines->after_return = ending == '\r';
	} while (is_half_of_crlf);

	drop_byte_order_mark(&lines->text);
	lines->terminated = ending != 0;
	*found = ending || lines->text.size;
	if (lines->text.size > LINE_LENGTH_MAX)
		return lines_error(lines, "longer than the limit of %s",
				   figure_bytes(LINE_LENGTH_MAX).text);
	return ending ? NULL : byte_stream_check(lines->stream);
}

struct error *lines_error(const struct lines *lines, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	autofree char *message = xvasprintf(format, arguments);
	va_end(arguments);

	return error_new("%s: line %" PRIu64 ": %s", byte_stream_name(lines->stream), lines->number,
			 message);
}

static bool is_utf8(const char *text)
{
	uint32_t character;

	for (size_t length; *text; text += length) {
		length = (uint8_t)*text < 0x80 ? 1 : text_decode(text, &character);
		if (!length)
			return false;
	}
	return true;
}

bool lines_assume_latin1(struct lines *lines)
{
	if (is_utf8(lines->text.data))
		return false;

	autobuffer struct buffer bytes = lines->text;

	lines->text = (struct buffer){0};
	for (size_t i = 0; i < bytes.size; i++)
		add_character(&lines->text, (uint8_t)bytes.data[i]);
	return true;
}
