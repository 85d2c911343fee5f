/* Folded text in any encoding, gzipped or not. */
#include "core/format/folded/folded_read.h"
#include "tests/fuzz/text_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_lines(folded_read, data, size);
}
