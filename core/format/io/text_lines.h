/* Reads lines as UTF-8, from UTF-8, UTF-16 or UTF-32 with any line ending or byte-order mark. */
#pragma once

#include <iconv.h>

#include "core/base/byte_stream.h"
#include "core/base/text.h"

#define LINE_LENGTH_MAX (16 * MIB)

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
};

/* Goes by a byte-order mark, or by the zero bytes in the first two characters. */
struct encoding encoding_detect(struct reader head);

struct lines lines_over(struct byte_stream *stream);
void lines_free(struct lines *lines);

/* Moves to the next line, if there is one. */
must_check struct error *lines_next(struct lines *lines, bool *found);

/* Returns an error that reads "NAME: line NUMBER: message". */
never_null struct error *lines_error(const struct lines *lines, const char *format, ...)
	printf_like(2, 3);

/* If the line is not UTF-8, rereads it as Latin-1 and returns true. */
bool lines_assume_latin1(struct lines *lines);
