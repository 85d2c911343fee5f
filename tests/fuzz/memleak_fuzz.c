/* The reports of bcc's memleak. */
#include "core/format/text/memleak_read.h"
#include "tests/fuzz/text_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_lines(memleak_read, data, size);
}
