/* A recording's file while chunks are added to it. It belongs to the I/O thread. */
#pragma once

#include <zlib.h>

#include "core/format/io/gzip_writer.h"
#include "core/format/io/output_file.h"
#include "core/format/pprof/pprof_chunk.h"

struct byte_range {
	uint64_t start, size; /* before compression */
};

typedef VEC(struct byte_range) byte_ranges;

/* Set `path` and one of the next two, and zero the rest. */
struct growing_file {
	const char *path;
	struct output_file *output; /* owned */
	FILE *stream;
	struct gzip_writer *gzip;
	uint64_t size;		     /* before compression */
	byte_ranges tables, samples; /* if it can be rewritten: what a copy needs */
};

void growing_file_free(struct growing_file *file);

/* Empties `bytes`. */
must_check struct error *growing_file_write(struct growing_file *file, struct buffer *bytes,
					    enum gzip_mode mode);

/* Writes all but `restated`, and publishes the file. */
must_check struct error *growing_file_append(struct growing_file *file, struct pprof_chunk *chunk);

/* Replaces it with a copy that has `restated` for its changes. After a failure it is as it was. */
must_check struct error *growing_file_compact(struct growing_file *file, struct buffer *restated,
					      struct notices *notices);

/* Fails unless the file can be replaced, and its path still names it. */
must_check struct error *growing_file_check_not_moved(const struct growing_file *file);

/* The reader shares the file's offset. */
must_check struct error *growing_file_open_reader(const struct growing_file *file, gzFile *reader);

/* Appends a range to `bytes`. If it `is_last` in a finished file, this verifies the checksum. */
must_check struct error *growing_file_read(const struct growing_file *file, gzFile reader,
					   struct byte_range range, bool is_last,
					   struct buffer *bytes);
