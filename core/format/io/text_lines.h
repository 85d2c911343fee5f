/* Reads lines as UTF-8, from UTF-8, UTF-16 or UTF-32 with any line ending or byte-order mark. */
#pragma once

#include <iconv.h>

#include "core/base/byte_stream.h"
#include "core/base/notices.h"
#include "core/base/text.h"

#define LINE_LENGTH_MAX (16 * MIB)
#define BLANKS " \t\f\v"

struct encoding {
	const char *name; /* for iconv */
	unsigned width;	  /* of a code unit: 1, 2 or 4 bytes */
};

struct lines {
	struct byte_stream *stream;
	struct encoding encoding;
	struct buffer text; /* the current line, without its ending; it may hold NULs */
	uint64_t number;    /* from 1 */
	bool terminated;    /* only the last line can lack an ending */
	bool after_return;
	iconv_t converter;     /* NULL for UTF-8 */
	struct reader pending; /* UTF-8 not yet split into lines, in the stream or in `converted` */
	char converted[4 * KIB];
	bool warned_latin1;

	/* The lines since lines_mark, and those that lines_rewind has yet to give again. */
	bool is_marked;
	uint64_t marked_number;
	struct buffer marked, replay;
	size_t replayed;
};

/* Goes by a byte-order mark, or by the zero bytes in the first two characters. */
struct encoding encoding_detect(struct reader head);

struct lines lines_over(struct byte_stream *stream);
void lines_free(struct lines *lines);

/* Moves to the next line, if there is one. After one that is too long, it goes on with its rest. */
must_check struct error *lines_next(struct lines *lines, bool *found);

/*
 * As lines_next, for a profile. The line is UTF-8 with no blanks at its end, and a NUL is an error.
 * Latin-1 is converted, and a line in which the stream broke off is dropped, each with a notice.
 */
must_check struct error *lines_next_clean(struct lines *lines, struct notices *notices,
					  bool *found);

/* Whether the reading was stopped, or met the end of truncated gzip data. */
bool lines_broke_off(const struct lines *lines);

/* Adds the notice that the current line is cut off, unless the reading was stopped. */
void lines_report_cut(const struct lines *lines, struct notices *notices);

/* Passes on the current line, in which the tool that wrote the text says that it lost data. */
void lines_report_loss(const struct lines *lines, struct notices *notices);

/*
 * After a rewind, the lines that followed the last mark are read again, even from a pipe. They are
 * kept in `marked` until then, so the caller must bound its size.
 */
void lines_mark(struct lines *lines);
void lines_rewind(struct lines *lines);

/* Returns an error that reads "NAME: line NUMBER: message". */
never_null struct error *lines_error(const struct lines *lines, const char *format, ...)
	printf_like(2, 3);

/* The end of a line, short and safe enough for a message. The caller frees it. */
never_null char *line_quote(const char *text);

/*
 * Splits "name = value" in place, and returns the name. Neither keeps the blanks around it, and the
 * value loses a pair of quotes. The value is NULL if there is no '='.
 */
char *line_split_setting(char *line, char **value);

static inline bool is_blank(char character)
{
	return character == ' ' || character == '\t' || character == '\f' || character == '\v';
}

static inline size_t trimmed_length(const char *text, size_t length)
{
	while (length && is_blank(text[length - 1]))
		length--;
	return length;
}
