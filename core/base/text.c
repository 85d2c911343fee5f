#include "core/base/text.h"

#include <inttypes.h>

#include "core/base/clock.h"

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	if (!buffer->data || size >= buffer->capacity - buffer->size) {
		buffer->capacity = MAX(buffer->capacity * 2, buffer->size + size + 64);
		buffer->data = xreallocarray(buffer->data, buffer->capacity, 1);
	}
	if (size)
		memcpy(buffer->data + buffer->size, bytes, size);
	buffer->size += size;
	buffer->data[buffer->size] = '\0';
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

void buffer_add_byte(struct buffer *buffer, uint8_t byte)
{
	buffer_add(buffer, &byte, 1);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	autofree char *text = FORMATTED(format);

	buffer_add_text(buffer, text);
}

void buffer_clear(struct buffer *buffer)
{
	buffer->size = 0;
	if (buffer->data)
		buffer->data[0] = '\0';
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){0};
}

size_t text_decode(const char *text, uint32_t *character)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
	uint8_t first = (uint8_t)text[0];

	*character = first;
	if (first < 0x80)
		return first != 0;
	if (first < 0xc0 || first > 0xf4)
		return 0;

	size_t length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
	uint32_t value = first & (0x7fU >> length);

	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (text[i] & 0x3f);
	}
	if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*character = value;
	return length;
}

static bool is_control(uint32_t character)
{
	return character < 0x20 || (character >= 0x7f && character <= 0x9f) ||
	       (character >= 0x2028 && character <= 0x202e) || /* separators, overrides */
	       (character >= 0x2066 && character <= 0x2069) || /* direction isolates */
	       character == 0xfffe || character == 0xffff;     /* not allowed in XML */
}

static char *sanitize(char *text, bool keep_lines)
{
	char *out = text;

	while (*out >= ' ' && *out <= '~')
		out++;
	for (const char *in = out; *in;) {
		uint32_t character;
		size_t length = text_decode(in, &character);

		if (length && (!is_control(character) || (keep_lines && character == '\n'))) {
			while (length--)
				*out++ = *in++;
			continue;
		}
		*out++ = character >= '\t' && character <= '\r' ? ' ' : '?';
		in += MAX(length, 1);
	}
	*out = '\0';
	return text;
}

char *text_sanitize(char *text)
{
	return sanitize(text, false);
}

char *text_sanitize_lines(char *text)
{
	return sanitize(text, true);
}

const char *text_tail(const char *text, size_t size)
{
	size_t length = strlen(text);

	for (text += length - MIN(length, size); (*text & 0xc0) == 0x80;)
		text++;
	return text;
}

struct figure figure_count(uint64_t count)
{
	struct figure figure = {0};
	char digits[24], *out = figure.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return figure;
}

/* The limits are where a value rounds up, so that 9.996 is "10.0" and not "10.00". */
static struct figure three_digits(double value, const char *unit)
{
	struct figure figure;
	int decimals = value >= 99.95 || same_text(unit, "B") ? 0 : value >= 9.995 ? 1 : 2;

	snprintf(figure.text, sizeof(figure.text), "%.*f %s", decimals, value, unit);
	return figure;
}

/* Takes the next unit as soon as the value would round to `step`. NULL ends the units. */
static struct figure in_best_unit(double value, double step, const char *const *units)
{
	for (; value >= step - 0.5 && units[1]; units++)
		value = MAX(value / step, 1);
	return three_digits(value, *units);
}

struct figure figure_duration(uint64_t nanoseconds)
{
	static const char *const units[] = {"us", "ms", "s", NULL};

	return in_best_unit((double)nanoseconds / MICROSECOND, 1000, units);
}

struct figure figure_bytes(uint64_t bytes)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL};

	return in_best_unit((double)bytes, 1024, units);
}

size_t text_distance(const char *a, const char *b)
{
	size_t length = strlen(b);
	autofree size_t *row = xcalloc(length + 1, sizeof(*row));

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replaced = diagonal + (*a != b[j - 1]);

			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}
