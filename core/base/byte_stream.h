/*
 * Buffered input from a file, a pipe or memory, decompressed if it is gzip. A parser peeks at the
 * bytes it needs, uses them in place, and skips them. An error ends the stream early, so at the end
 * call byte_stream_check and byte_stream_ending.
 */
#pragma once

#include "core/base/error.h"
#include "core/base/reader.h"

struct byte_stream;

enum byte_stream_ending {
	STREAM_WHOLE,	/* nothing is known to be missing */
	STREAM_CUT_OFF, /* the gzip data is truncated; all that decompresses was returned */
	STREAM_STOPPED, /* by byte_stream_stop */
};

/* "-" is standard input. It waits neither for a FIFO's writer nor for the first bytes. */
must_check struct error *byte_stream_open(const char *path, struct byte_stream **stream);

/* The bytes are not copied, and must outlive the stream. */
never_null struct byte_stream *byte_stream_over(const char *name, const void *bytes, size_t size);
void byte_stream_close(struct byte_stream *stream);

/* Returns the path, or "standard input". */
const char *byte_stream_name(const struct byte_stream *stream);

/*
 * Waits until `wanted` bytes are buffered or the stream ends, and returns all buffered bytes. They
 * are valid until the next peek or skip. The buffer grows as needed, so bound `wanted`.
 */
struct reader byte_stream_peek(struct byte_stream *stream, size_t wanted);

/* Returns false if the stream ended first. Skipping only peeked bytes keeps them valid. */
bool byte_stream_skip(struct byte_stream *stream, uint64_t size);

/* Returns how many decompressed bytes have been skipped. */
uint64_t byte_stream_position(const struct byte_stream *stream);

/* Calls `idle` before a peek or a skip blocks on a pipe, so that the parser can flush. */
void byte_stream_on_idle(struct byte_stream *stream, void (*idle)(void *context), void *context);

/*
 * For a format that must be read out of order. If the stream is not a plain file or memory, its
 * rest is first copied to an unnamed temporary file. Call it before the first skip.
 */
must_check struct error *byte_stream_allow_random_access(struct byte_stream *stream);

/* Like pread: returns the number of bytes read. Needs byte_stream_allow_random_access. */
size_t byte_stream_read_at(struct byte_stream *stream, uint64_t position, size_t size, void *out);

/* Returns an error if a read failed or the gzip data is damaged. */
must_check struct error *byte_stream_check(const struct byte_stream *stream);
enum byte_stream_ending byte_stream_ending(const struct byte_stream *stream);

/* Returns an error that reads "NAME: at byte POSITION: message". */
never_null struct error *byte_stream_error(const struct byte_stream *stream, const char *format,
					   ...) printf_like(2, 3);

/* Ends the stream after the buffered bytes, and interrupts a wait. Any thread may call it. */
void byte_stream_stop(struct byte_stream *stream);

/* Counts bytes before decompression; the total is 0 for a pipe. Any thread may call it. */
void byte_stream_progress(const struct byte_stream *stream, uint64_t *bytes_read,
			  uint64_t *total_bytes);
