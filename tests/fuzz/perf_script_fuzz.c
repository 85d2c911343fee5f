/* The text of perf script. */
#include "core/format/text/perf_script_read.h"
#include "tests/fuzz/text_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_lines(perf_script_read, data, size);
}
