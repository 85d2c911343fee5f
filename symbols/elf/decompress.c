#include "symbols/elf/decompress.h"

#define ZLIB_CONST
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

/* Real debug information shrinks by 3 to 15 times; only small sections do much better. */
#define FREE_ALLOWANCE (16 * MIB)
#define GREATEST_RATIO 40
#define LARGEST_OUTPUT (4096 * MIB)
#define XZ_MEMORY (128 * MIB)
#define STEP MIB

struct unpacking {
	enum compression kind;
	struct reader input;
	uint8_t *output;
	size_t size; /* of the output so far */
	bool ended;
	z_stream zlib;
	lzma_stream xz;
	ZSTD_DStream *zstd;
};

static bool byte_stream_open(struct unpacking *stream)
{
	if (stream->kind == COMPRESSION_ZLIB)
		return inflateInit(&stream->zlib) == Z_OK;
	if (stream->kind == COMPRESSION_XZ)
		return lzma_stream_decoder(&stream->xz, XZ_MEMORY, 0) == LZMA_OK;
	stream->zstd = ZSTD_createDStream();
	return stream->zstd;
}

static void byte_stream_close(struct unpacking *stream)
{
	inflateEnd(&stream->zlib);
	lzma_end(&stream->xz);
	ZSTD_freeDStream(stream->zstd);
	free(stream->output);
}

static bool step_zlib(struct unpacking *stream)
{
	z_stream *zlib = &stream->zlib;

	zlib->next_in = stream->input.data + stream->input.position;
	zlib->avail_in = (uInt)MIN(reader_left(&stream->input), STEP);
	zlib->next_out = stream->output + stream->size;
	zlib->avail_out = STEP;

	int result = inflate(zlib, Z_NO_FLUSH);

	stream->input.position = zlib->total_in;
	stream->size = zlib->total_out;
	stream->ended = result == Z_STREAM_END;
	return stream->ended || result == Z_OK;
}

static bool step_xz(struct unpacking *stream)
{
	lzma_stream *xz = &stream->xz;

	xz->next_in = stream->input.data + stream->input.position;
	xz->avail_in = reader_left(&stream->input);
	xz->next_out = stream->output + stream->size;
	xz->avail_out = STEP;

	lzma_ret result = lzma_code(xz, LZMA_RUN);

	stream->input.position = xz->total_in;
	stream->size = xz->total_out;
	stream->ended = result == LZMA_STREAM_END;
	return stream->ended || result == LZMA_OK;
}

/* A section may hold several frames, as linkers compress in parallel. */
static bool step_zstd(struct unpacking *stream)
{
	ZSTD_inBuffer in = {stream->input.data, stream->input.size, stream->input.position};
	ZSTD_outBuffer out = {stream->output + stream->size, STEP, 0};
	size_t result = ZSTD_decompressStream(stream->zstd, &out, &in);
	bool moved = out.pos || in.pos > stream->input.position;

	stream->input.position = in.pos;
	stream->size += out.pos;
	stream->ended = result == 0 && in.pos == in.size;
	return !ZSTD_isError(result) && moved;
}

struct error *decompress(enum compression kind, struct reader packed, const atomic_bool *abandon,
			 struct image *unpacked)
{
	static bool (*const steps[])(struct unpacking *) = {
		[COMPRESSION_ZLIB] = step_zlib,
		[COMPRESSION_ZSTD] = step_zstd,
		[COMPRESSION_XZ] = step_xz,
	};
	cleanup(byte_stream_close) struct unpacking stream = {.kind = kind};
	size_t capacity = 0;

	stream.input = reader_part(&packed, reader_left(&packed));
	if (!stream.input.size || !byte_stream_open(&stream))
		return error_new("its compressed data cannot be read");
	while (!stream.ended) {
		if (abandon && *abandon)
			return error_new("reading it was abandoned");
		if (stream.size > FREE_ALLOWANCE + GREATEST_RATIO * stream.input.position ||
		    stream.size > LARGEST_OUTPUT)
			return error_new("its compressed data expands beyond reason");
		if (capacity <= stream.size + STEP) {
			capacity = stream.size * 3 / 2 + STEP + 1;

			uint8_t *grown = realloc(stream.output, capacity);

			if (!grown)
				return error_new("there is no memory to decompress it");
			stream.output = grown;
		}
		if (!steps[kind](&stream))
			return error_new("its compressed data is damaged");
	}
	stream.output[stream.size] = 0;

	void *bytes = xreallocarray(take(stream.output), stream.size + 1, 1);

	*unpacked = (struct image){.data = bytes, .size = stream.size, .heap = bytes};
	return NULL;
}
