/* Any bytes are read as pprof or refused; what is read can be saved, and that opens again. */
#include "core/base/text.h"
#include "core/format/export.h"
#include "core/format/pprof/pprof_read.h"
#include "tests/fuzz/fuzz.h"

static void absorb(void *profile, struct batch *batch)
{
	profile_absorb(profile, batch);
}

/* NULL if it is refused. */
static struct profile *open_profile(const void *data, size_t size)
{
	struct profile *profile = profile_create(&(struct profile_options){0}, NULL);
	struct profile_builder *builder = builder_create(absorb, profile);
	struct byte_stream *stream = byte_stream_over("fuzz", data, size);

	pprof_recognise(byte_stream_peek(stream, 8));

	struct error *error = pprof_read(stream, builder, NULL);

	builder_flush(builder);
	builder_destroy(builder);
	byte_stream_close(stream);
	if (error)
		profile_destroy(take(profile));
	error_destroy(error);
	return profile;
}

static struct buffer exported(struct profile *profile, enum format format)
{
	struct buffer bytes = {0};
	autofclose FILE *out = open_memstream(&bytes.data, &bytes.size);
	cleanup(export_free) struct export_data data =
		export_prepare(profile, &(struct query){.other_events = true}, format);

	promise(!export_write(&data, out));
	fclose(take(out));
	return bytes;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct profile *profile = open_profile(data, size);

	if (!profile)
		return 0;

	autobuffer struct buffer report = exported(profile, (enum format)(size % FORMAT_COUNT));
	autobuffer struct buffer saved = exported(profile, FORMAT_RECORDING);
	struct profile *again = open_profile(saved.data, saved.size);

	promise(again);
	profile_destroy(again);
	profile_destroy(profile);
	return 0;
}
