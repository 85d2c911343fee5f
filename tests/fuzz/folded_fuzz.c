/* Folded text in any encoding, gzipped or not, all the way into a profile. */
#include "core/format/folded/folded_read.h"
#include "core/profile/store/profile.h"
#include "tests/fuzz/fuzz.h"

static void absorb(void *profile, struct batch *batch)
{
	profile_absorb(profile, batch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct profile *profile = profile_create(&(struct profile_options){0}, NULL);
	struct profile_builder *builder = builder_create(absorb, profile);
	struct byte_stream *stream = byte_stream_over("input", data, size);

	error_destroy(folded_read(stream, builder, NULL));
	builder_flush(builder);
	byte_stream_close(stream);
	builder_destroy(builder);
	profile_destroy(profile);
	return 0;
}
