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
	struct intake *intake = intake_create(absorb, profile);
	struct stream *stream = stream_over("input", data, size);

	error_destroy(folded_read(stream, intake, NULL));
	intake_flush(intake);
	stream_close(stream);
	intake_destroy(intake);
	profile_destroy(profile);
	return 0;
}
