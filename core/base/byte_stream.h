/*
 * Buffered input from a file, a pipe or memory, with gzip undone on the way. A parser peeks at as
 * many bytes as it needs, uses them in place, and skips them. Trouble ends the stream early: read
 * to the end, then ask byte_stream_check and byte_stream_ending why it came.
 */
#pragma once

#include "core/base/error.h"
#include "core/base/reader.h"

struct byte_stream;

enum byte_stream_ending {
	STREAM_WHOLE,	/* nothing is known to be missing */
	STREAM_CUT_OFF, /* the gzip data lacks its end; all that could be unpacked was given */
	STREAM_STOPPED,
};

/* "-" is standard input. It waits neither for a FIFO's writer nor for the first bytes. */
must_check struct error *byte_stream_open(const char *path, struct byte_stream **stream);

/* The bytes are borrowed. */
never_null struct byte_stream *byte_stream_over(const char *name, const void *bytes, size_t size);
void byte_stream_close(struct byte_stream *stream);

/* The path, or "standard input". */
const char *byte_stream_name(const struct byte_stream *stream);

/*
 * All that is buffered: at least `wanted` bytes unless the stream ends first, and it waits for no
 * more than those. They stay in place until the next peek or skip. The buffer grows only as bytes
 * arrive, but the caller must still bound `wanted`.
 */
struct reader byte_stream_peek(struct byte_stream *stream, size_t wanted);

/* Any number; false if the stream ended first. Skipping peeked bytes moves none of them. */
bool byte_stream_skip(struct byte_stream *stream, uint64_t size);

/* How many bytes were skipped so far, counted after unpacking. */
uint64_t byte_stream_position(const struct byte_stream *stream);

/* Calls `idle` whenever a peek or a skip is about to wait for a pipe: the time to flush. */
void byte_stream_on_idle(struct byte_stream *stream, void (*idle)(void *context), void *context);

/*
 * For a format that must be read out of order. If the stream is not a plain file or memory, its
 * rest is first copied to an unnamed temporary file. Call it before the first skip.
 */
must_check struct error *byte_stream_allow_random_access(struct byte_stream *stream);

/* After byte_stream_allow_random_access. It gives how many bytes there were, and moves no position.
 */
size_t byte_stream_read_at(struct byte_stream *stream, uint64_t position, size_t size, void *out);

/* A failed read or damaged gzip data, with the name and the place; otherwise NULL. */
must_check struct error *byte_stream_check(const struct byte_stream *stream);
enum byte_stream_ending byte_stream_ending(const struct byte_stream *stream);

/* An error that reads "NAME: at byte POSITION: message". */
never_null struct error *byte_stream_error(const struct byte_stream *stream, const char *format,
					   ...) printf_like(2, 3);

/* The last two may be called from any thread. */

/* The stream ends after what is buffered, and a wait returns at once. */
void byte_stream_stop(struct byte_stream *stream);

/* In bytes of the file itself. The second is 0 for a pipe. */
void byte_stream_progress(const struct byte_stream *stream, uint64_t *bytes_read,
			  uint64_t *bytes_in_all);
