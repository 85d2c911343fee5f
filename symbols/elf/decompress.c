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

struct decoder {
	enum compression kind;
	struct reader input;
	uint8_t *output;
	size_t size; /* of the output so far */
	bool ended;
	z_stream zlib;
	lzma_stream xz;
	ZSTD_DStream *zstd;
};

static bool decoder_open(struct decoder *decoder)
{
	if (decoder->kind == COMPRESSION_ZLIB)
		return inflateInit(&decoder->zlib) == Z_OK;
	if (decoder->kind == COMPRESSION_XZ)
		return lzma_stream_decoder(&decoder->xz, XZ_MEMORY, 0) == LZMA_OK;
	decoder->zstd = ZSTD_createDStream();
	return decoder->zstd;
}

static void decoder_close(struct decoder *decoder)
{
	inflateEnd(&decoder->zlib);
	lzma_end(&decoder->xz);
	ZSTD_freeDStream(decoder->zstd);
	free(decoder->output);
}

static bool step_zlib(struct decoder *decoder)
{
	z_stream *zlib = &decoder->zlib;

	zlib->next_in = decoder->input.data + decoder->input.position;
	zlib->avail_in = (uInt)MIN(reader_left(&decoder->input), STEP);
	zlib->next_out = decoder->output + decoder->size;
	zlib->avail_out = STEP;

	int result = inflate(zlib, Z_NO_FLUSH);

	decoder->input.position = zlib->total_in;
	decoder->size = zlib->total_out;
	decoder->ended = result == Z_STREAM_END;
	return decoder->ended || result == Z_OK;
}

static bool step_xz(struct decoder *decoder)
{
	lzma_stream *xz = &decoder->xz;

	xz->next_in = decoder->input.data + decoder->input.position;
	xz->avail_in = reader_left(&decoder->input);
	xz->next_out = decoder->output + decoder->size;
	xz->avail_out = STEP;

	lzma_ret result = lzma_code(xz, LZMA_RUN);

	decoder->input.position = xz->total_in;
	decoder->size = xz->total_out;
	decoder->ended = result == LZMA_STREAM_END;
	return decoder->ended || result == LZMA_OK;
}

/* A section may hold several frames, as linkers compress in parallel. */
static bool step_zstd(struct decoder *decoder)
{
	ZSTD_inBuffer in = {decoder->input.data, decoder->input.size, decoder->input.position};
	ZSTD_outBuffer out = {decoder->output + decoder->size, STEP, 0};
	size_t result = ZSTD_decompressStream(decoder->zstd, &out, &in);
	bool moved = out.pos || in.pos > decoder->input.position;

	decoder->input.position = in.pos;
	decoder->size += out.pos;
	decoder->ended = result == 0 && in.pos == in.size;
	return !ZSTD_isError(result) && moved;
}

struct error *decompress(enum compression kind, struct reader packed, const atomic_bool *abandon,
			 struct image *unpacked)
{
	static bool (*const steps[])(struct decoder *) = {
		[COMPRESSION_ZLIB] = step_zlib,
		[COMPRESSION_ZSTD] = step_zstd,
		[COMPRESSION_XZ] = step_xz,
	};
	cleanup(decoder_close) struct decoder decoder = {.kind = kind};
	size_t capacity = 0;

	decoder.input = reader_part(&packed, reader_left(&packed));
	if (!decoder.input.size || !decoder_open(&decoder))
		return error_new("its compressed data cannot be read");
	while (!decoder.ended) {
		if (abandon && *abandon)
			return error_new("reading it was abandoned");
		if (decoder.size > FREE_ALLOWANCE + GREATEST_RATIO * decoder.input.position ||
		    decoder.size > LARGEST_OUTPUT)
			return error_new("its compressed data expands beyond reason");
		if (capacity <= decoder.size + STEP) {
			capacity = decoder.size * 3 / 2 + STEP + 1;

			uint8_t *grown = realloc(decoder.output, capacity);

			if (!grown)
				return error_new("there is no memory to decompress it");
			decoder.output = grown;
		}
		if (!steps[kind](&decoder))
			return error_new("its compressed data is damaged");
	}
	decoder.output[decoder.size] = 0;

	void *bytes = xreallocarray(take(decoder.output), decoder.size + 1, 1);

	*unpacked = (struct image){.data = bytes, .size = decoder.size, .heap = bytes};
	return NULL;
}
