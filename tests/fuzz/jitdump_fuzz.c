#include "tests/fuzz/jit_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_jit_file(jit_read_dump, data, size);
}
