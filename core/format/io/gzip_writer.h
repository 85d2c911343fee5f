/* Compresses into one gzip stream. A stream that is cut off can be read up to its last flush. */
#pragma once

#include "core/base/text.h"

enum gzip_mode {
	GZIP_MORE,
	GZIP_FLUSH,
	GZIP_FINISH,
};

struct gzip_writer;

never_null struct gzip_writer *gzip_writer_create(void);
void gzip_writer_destroy(struct gzip_writer *writer);

/* Empties `input`, and appends the compressed bytes to `output`. */
void gzip_compress(struct gzip_writer *writer, struct buffer *input, enum gzip_mode mode,
		   struct buffer *output);
