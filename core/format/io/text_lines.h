/*
 * Lines of text as people save them, turned into UTF-8: with any line ending, with or without a
 * byte-order mark, and from UTF-16 or UTF-32.
 */
#pragma once

#include "core/base/byte_stream.h"
#include "core/base/text.h"

#define LINE_LENGTH_MAX (16 * MIB)

/* How a code unit is stored. */
struct encoding {
	unsigned width; /* 1, 2 or 4 bytes */
	bool big_endian;
};

struct lines {
	struct byte_stream *stream;
	struct encoding encoding;
	struct buffer text; /* the current line, without its ending; it may hold NULs */
	uint64_t number;    /* from 1 */
	bool terminated;    /* only the last line can lack an ending */
	bool after_return;
};

/* Tells by a byte-order mark, or by where the zeros of the first two characters are. */
struct encoding encoding_detect(struct reader head);

struct lines lines_over(struct byte_stream *stream);
void lines_free(struct lines *lines);

/* Moves to the next line, if there is one. */
must_check struct error *lines_next(struct lines *lines, bool *found);

/* An error that reads "NAME: line NUMBER: message". */
never_null struct error *lines_error(const struct lines *lines, const char *format, ...)
	printf_like(2, 3);

/* If the line is not UTF-8, rereads it as Latin-1 and returns true. */
bool lines_assume_latin1(struct lines *lines);
