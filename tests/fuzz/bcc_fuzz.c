/* The stacks that bcc's tools print. */
#include "core/format/text/bcc_read.h"
#include "tests/fuzz/text_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_lines(bcc_read, data, size);
}
