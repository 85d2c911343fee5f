/* speedscope's JSON and .cpuprofile, in any encoding, all the way into a profile. */
#include "core/format/json/json_read.h"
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
	bool is_json = json_recognise(stream);

	promise(byte_stream_position(stream) == 0);

	struct error *error = is_json ? json_read(stream, builder, NULL) : NULL;

	builder_flush(builder);
	promise(!error || (starts_with(error->message, "input") && !profile_event_count(profile)));
	error_destroy(error);
	byte_stream_close(stream);
	builder_destroy(builder);
	profile_destroy(profile);
	return 0;
}
