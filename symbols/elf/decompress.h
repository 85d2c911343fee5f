/* Decompresses ELF sections, and rejects data that would exhaust memory. */
#pragma once

#include <stdatomic.h>

#include "symbols/files/image.h"

enum compression {
	COMPRESSION_ZLIB,
	COMPRESSION_ZSTD,
	COMPRESSION_XZ,
};

/* Stops as soon as `abandon`, which may be NULL, is set. */
must_check struct error *decompress(enum compression kind, struct reader packed,
				    const atomic_bool *abandon, struct image *unpacked);
