/* One gzip stream that can be cut off after any flush and still be unpacked up to there. */
#pragma once

#include "core/base/alloc.h"

struct gzip_writer;

/* Failed writes show in the stream's error flag. */
never_null struct gzip_writer *gzip_writer_create(FILE *out);
void gzip_writer_destroy(struct gzip_writer *writer);

void gzip_write(struct gzip_writer *writer, const void *bytes, size_t size);
void gzip_flush(struct gzip_writer *writer);
void gzip_finish(struct gzip_writer *writer);
