#include "core/format/io/text_lines.h"

#include <inttypes.h>

#define BYTE_ORDER_MARK 0xfeff
#define BYTE_ORDER_MARK_UTF8 "\xef\xbb\xbf"
#define REPLACEMENT_UTF8 "\xef\xbf\xbd"
#define WIDEST_UNIT 4
#define QUOTE_LENGTH 60

static uint32_t read_unit(struct reader *reader, struct encoding encoding)
{
	uint32_t unit = 0;

	for (unsigned i = 0; i < encoding.width; i++)
		unit |= (uint32_t)reader_u8(reader)
			<< 8 * (ends_with(encoding.name, "BE") ? encoding.width - 1 - i : i);
	return reader->failed ? 0 : unit;
}

static bool is_plain_ascii(uint32_t unit)
{
	return (unit >= ' ' && unit <= '~') || unit == '\t' || unit == '\n' || unit == '\r';
}

struct encoding encoding_detect(struct reader head)
{
	static const struct encoding wide[] = {
		{"UTF-32LE", 4}, {"UTF-32BE", 4}, {"UTF-16LE", 2}, {"UTF-16BE", 2}};

	for (size_t i = 0; i < ARRAY_SIZE(wide); i++) {
		struct reader units = head;
		uint32_t first = read_unit(&units, wide[i]), second = read_unit(&units, wide[i]);

		if (first == BYTE_ORDER_MARK || (is_plain_ascii(first) && is_plain_ascii(second)))
			return wide[i];
	}
	return (struct encoding){"UTF-8", 1};
}

struct lines lines_over(struct byte_stream *stream)
{
	struct encoding encoding = encoding_detect(byte_stream_peek(stream, 2 * WIDEST_UNIT));
	iconv_t converter = encoding.width > 1 ? iconv_open("UTF-8", encoding.name) : NULL;

	return (struct lines){.stream = stream, .encoding = encoding, .converter = converter};
}

void lines_free(struct lines *lines)
{
	if (lines->converter && lines->converter != (iconv_t)-1)
		iconv_close(lines->converter);
	buffer_free(&lines->text);
	buffer_free(&lines->marked);
	buffer_free(&lines->replay);
}

/* Waits for `wanted` bytes, and returns the UTF-8 for as many buffered ones as can be converted. */
static struct reader convert(struct lines *lines, size_t wanted)
{
	struct reader part = byte_stream_peek(lines->stream, wanted);
	char *in = (char *)part.data, *out = lines->converted;
	size_t left = part.size, room = sizeof(lines->converted);

	if (!lines->converter) {
		byte_stream_skip(lines->stream, part.size);
		return part;
	}
	iconv(lines->converter, &in, &left, &out, &room);
	byte_stream_skip(lines->stream, part.size - left);
	return reader_over(lines->converted, sizeof(lines->converted) - room);
}

/* Returns false at the end of the stream, where part of a code unit is dropped. */
static bool refill(struct lines *lines)
{
	if (!reader_left(&lines->pending))
		lines->pending = convert(lines, lines->encoding.width);

	/* Half a surrogate pair needs the next read. What fails even then is an invalid unit. */
	if (!lines->pending.size)
		lines->pending = convert(lines, WIDEST_UNIT);
	if (!lines->pending.size && byte_stream_skip(lines->stream, lines->encoding.width))
		lines->pending = reader_over(REPLACEMENT_UTF8, strlen(REPLACEMENT_UTF8));
	return lines->pending.size;
}

/* Appends text up to a line ending, and returns that ending: 0 at the end or the length limit. */
static char read_text(struct lines *lines)
{
	while (lines->text.size <= LINE_LENGTH_MAX && refill(lines)) {
		const uint8_t *start = lines->pending.data + lines->pending.position;
		size_t length = 0, left = reader_left(&lines->pending);

		while (length < left && start[length] != '\n' && start[length] != '\r')
			length++;
		buffer_add(&lines->text, reader_bytes(&lines->pending, length), length);
		if (length < left)
			return (char)reader_u8(&lines->pending);
	}
	return 0;
}

/* Checked on every line, since each part of a concatenated file starts with one. */
static void drop_byte_order_mark(struct buffer *text)
{
	size_t size = strlen(BYTE_ORDER_MARK_UTF8);

	if (starts_with(text->data, BYTE_ORDER_MARK_UTF8)) {
		text->size -= size;
		memmove(text->data, text->data + size, text->size + 1);
	}
}

static bool read_from_stream(struct lines *lines)
{
	char ending;
	bool is_half_of_crlf;

	do {
		ending = read_text(lines);
		is_half_of_crlf = lines->after_return && ending == '\n' && !lines->text.size;
		lines->after_return = ending == '\r';
	} while (is_half_of_crlf);

	drop_byte_order_mark(&lines->text);
	return ending != 0;
}

static bool read_from_replay(struct lines *lines)
{
	const char *start = lines->replay.data + lines->replayed;
	size_t left = lines->replay.size - lines->replayed;
	const char *ending = memchr(start, '\n', left);

	buffer_add(&lines->text, start, ending ? (size_t)(ending - start) : left);
	lines->replayed += lines->text.size + (ending != NULL);
	return ending;
}

struct error *lines_next(struct lines *lines, bool *found)
{
	if (lines->converter == (iconv_t)-1)
		return error_new("%s: iconv cannot read %s here; convert the file to UTF-8",
				 byte_stream_name(lines->stream), lines->encoding.name);
	buffer_clear(&lines->text);
	buffer_add_text(&lines->text, "");
	lines->number++;
	lines->terminated = lines->replayed < lines->replay.size ? read_from_replay(lines)
								 : read_from_stream(lines);
	*found = lines->terminated || lines->text.size;
	if (lines->text.size > LINE_LENGTH_MAX)
		return lines_error(lines, "longer than the limit of %s",
				   figure_bytes(LINE_LENGTH_MAX).text);
	if (lines->is_marked) {
		buffer_add(&lines->marked, lines->text.data, lines->text.size);
		buffer_add_text(&lines->marked, lines->terminated ? "\n" : "");
	}
	return lines->terminated ? NULL : byte_stream_check(lines->stream);
}

void lines_mark(struct lines *lines)
{
	buffer_clear(&lines->marked);
	lines->is_marked = true;
	lines->marked_number = lines->number;
}

void lines_rewind(struct lines *lines)
{
	buffer_add(&lines->marked, buffer_text(&lines->replay) + lines->replayed,
		   lines->replay.size - lines->replayed);
	buffer_free(&lines->replay);
	lines->replay = lines->marked;
	lines->replayed = 0;
	lines->marked = (struct buffer){0};
	lines->is_marked = false;
	lines->number = lines->marked_number;
}

struct error *lines_error(const struct lines *lines, const char *format, ...)
{
	autofree char *message = FORMATTED(format);

	return error_new("%s: line %" PRIu64 ": %s", byte_stream_name(lines->stream), lines->number,
			 message);
}

static bool is_utf8(const char *text)
{
	uint32_t character;

	for (size_t length = 1; *text && length; text += length)
		length = (uint8_t)*text < 0x80 ? 1 : text_decode(text, &character);
	return !*text;
}

static void convert_from_latin1(struct lines *lines)
{
	autobuffer struct buffer bytes = lines->text;

	lines->text = (struct buffer){0};
	buffer_add_text(&lines->text, "");
	for (const uint8_t *byte = (uint8_t *)bytes.data; *byte; byte++) {
		if (*byte >= 0x80)
			buffer_add_byte(&lines->text, 0xc0 | *byte >> 6);
		buffer_add_byte(&lines->text, *byte >= 0x80 ? *byte & 0xbf : *byte);
	}
}

bool lines_broke_off(const struct lines *lines)
{
	return byte_stream_ending(lines->stream) != STREAM_WHOLE;
}

void lines_report_cut(const struct lines *lines, struct notices *notices)
{
	if (byte_stream_ending(lines->stream) != STREAM_STOPPED)
		notice_warning(notices, "folded-truncated", byte_stream_name(lines->stream),
			       lines->number);
}

void lines_report_loss(const struct lines *lines, struct notices *notices)
{
	autofree char *warning = text_sanitize(xstrndup(lines->text.data, 2 * QUOTE_LENGTH));

	notice_warning(notices, "text-tool-lost", byte_stream_name(lines->stream), lines->number,
		       warning);
}

struct error *lines_next_clean(struct lines *lines, struct notices *notices, bool *found)
{
	struct buffer *text = &lines->text;

	TRY(lines_next(lines, found));

	/* Even if the last line looks whole, its number may lack digits. */
	if (!lines->terminated && lines_broke_off(lines)) {
		lines_report_cut(lines, notices);
		*found = false;
		return NULL;
	}
	if (strlen(text->data) != text->size)
		return lines_error(lines, "a NUL byte: the text is damaged");
	if (!is_utf8(text->data)) {
		convert_from_latin1(lines);
		if (!lines->warned_latin1)
			notice_warning(notices, "folded-latin1", byte_stream_name(lines->stream),
				       lines->number);
		lines->warned_latin1 |= notices != NULL;
	}

	/* DOS marks the end of a file with Ctrl-Z. */
	text->size = trimmed_length(text->data, text->size - ends_with(text->data, "\x1a"));
	text->data[text->size] = '\0';
	return NULL;
}

char *line_quote(const char *text)
{
	const char *start = text + strspn(text, BLANKS), *tail = text_tail(start, QUOTE_LENGTH);

	return text_sanitize(xasprintf("%s%s", tail > start ? "..." : "", tail));
}

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && strchr(" \t", text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t");
}

static char *unquote(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0])
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

char *line_split_setting(char *line, char **value)
{
	char *name = trim(strsep(&line, "="));

	*value = line ? unquote(trim(line)) : NULL;
	return name;
}
