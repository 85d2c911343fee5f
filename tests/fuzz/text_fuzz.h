/* Reads a fuzzer's input as lines of one kind of text, all the way into a profile. */
#pragma once

#include "core/format/io/text_lines.h"
#include "core/profile/store/profile.h"
#include "tests/fuzz/fuzz.h"

static inline void absorb(void *profile, struct batch *batch)
{
	profile_absorb(profile, batch);
}

static inline int fuzz_lines(struct error *(*read)(struct lines *, struct profile_builder *,
						   struct notices *),
			     const uint8_t *data, size_t size)
{
	struct profile *profile = profile_create(&(struct profile_options){0}, NULL);
	struct profile_builder *builder = builder_create(absorb, profile);
	struct byte_stream *stream = byte_stream_over("input", data, size);
	struct lines lines = lines_over(stream);

	error_destroy(read(&lines, builder, NULL));
	builder_flush(builder);
	lines_free(&lines);
	byte_stream_close(stream);
	builder_destroy(builder);
	profile_destroy(profile);
	return 0;
}
