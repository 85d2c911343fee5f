/* The rules follow only sp and fp. Any other register is wherever an inner frame last saved it. */
#pragma once

#include "unwind/walk/trace.h"

bool register_in_sample(const struct trace *trace, unsigned number, uint64_t *value);

/* The register's value in the trace's frame at `position`, where 0 is the leaf. Slow. */
bool register_in_frame(struct trace *trace, uint32_t position, unsigned number, uint64_t *value);
