/* Text of any kind, which is read again from its start once the kind is known. */
#include "core/format/text/text_read.h"
#include "tests/fuzz/text_fuzz.h"

/* No line has been taken from the stream yet. */
static struct error *read_any(struct lines *lines, struct profile_builder *builder,
			      struct notices *notices)
{
	return text_read(lines->stream, builder, notices);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_lines(read_any, data, size);
}
