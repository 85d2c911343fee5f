/* The maps that bpftrace prints. */
#include "core/format/text/bpftrace_read.h"
#include "tests/fuzz/text_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_lines(bpftrace_read, data, size);
}
