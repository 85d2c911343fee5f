#include "core/format/io/gzip_writer.h"

#define ZLIB_CONST
#include <zlib.h>

#define WITH_GZIP_HEADER 16

struct gzip_writer {
	z_stream zlib;
	FILE *out;
};

static void *allocate(void *context, unsigned count, unsigned size)
{
	(void)context;
	return xcalloc(count, size);
}

static void release(void *context, void *memory)
{
	(void)context;
	free(memory);
}

struct gzip_writer *gzip_writer_create(FILE *out)
{
	struct gzip_writer *writer = xnew(struct gzip_writer);

	writer->out = out;
	writer->zlib = (z_stream){.zalloc = allocate, .zfree = release};
	/* With an allocator that cannot fail, only wrong arguments could make this fail. */
	if (deflateInit2(&writer->zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
			 MAX_WBITS + WITH_GZIP_HEADER, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		abort();
	return writer;
}

void gzip_writer_destroy(struct gzip_writer *writer)
{
	deflateEnd(&writer->zlib);
	free(writer);
}

static void pack(struct gzip_writer *writer, int flush)
{
	uint8_t packed[16 * KIB];

	do {
		writer->zlib.next_out = packed;
		writer->zlib.avail_out = sizeof(packed);
		deflate(&writer->zlib, flush);
		/* What follows a gap would turn a file that is only cut off into a damaged one. */
		if (!ferror(writer->out))
			fwrite(packed, 1, sizeof(packed) - writer->zlib.avail_out, writer->out);
	} while (!writer->zlib.avail_out);
}

void gzip_write(struct gzip_writer *writer, const void *bytes, size_t size)
{
	writer->zlib.next_in = bytes;
	writer->zlib.avail_in = (uInt)size;
	pack(writer, Z_NO_FLUSH);
}

void gzip_flush(struct gzip_writer *writer)
{
	pack(writer, Z_SYNC_FLUSH);
}

void gzip_finish(struct gzip_writer *writer)
{
	pack(writer, Z_FINISH);
}
