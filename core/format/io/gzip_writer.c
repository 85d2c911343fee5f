#include "core/format/io/gzip_writer.h"

#include <zlib.h>

#define WITH_GZIP_HEADER 16

struct gzip_writer {
	z_stream zlib;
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

struct gzip_writer *gzip_writer_create(void)
{
	struct gzip_writer *writer = xnew(struct gzip_writer);

	writer->zlib = (z_stream){.zalloc = allocate, .zfree = release};
	/* With an allocator that cannot fail, only wrong arguments could make this fail. */
	if (deflateInit2(&writer->zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
			 MAX_WBITS + WITH_GZIP_HEADER, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		abort();
	return writer;
}

void gzip_writer_destroy(struct gzip_writer *writer)
{
	if (writer)
		deflateEnd(&writer->zlib);
	free(writer);
}

void gzip_compress(struct gzip_writer *writer, struct buffer *input, enum gzip_mode mode,
		   struct buffer *output)
{
	static const int flushes[] = {
		[GZIP_MORE] = Z_NO_FLUSH, [GZIP_FLUSH] = Z_SYNC_FLUSH, [GZIP_FINISH] = Z_FINISH};
	uint8_t packed[16 * KIB];

	writer->zlib.next_in = (Bytef *)input->data;
	writer->zlib.avail_in = (uInt)input->size;
	do {
		writer->zlib.next_out = packed;
		writer->zlib.avail_out = sizeof(packed);
		deflate(&writer->zlib, flushes[mode]);
		buffer_add(output, packed, sizeof(packed) - writer->zlib.avail_out);
	} while (!writer->zlib.avail_out);
	buffer_clear(input);
}
