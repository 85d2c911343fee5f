/* Encodes and decodes a usage reading. */
#pragma once

#include "core/format/pprof/pprof_encoder.h"
#include "core/format/pprof/pprof_tables.h"

/* Adds it to `out` as a field of the profile. `time_zero` is the file's, in the run's time. */
void pprof_encode_usage(struct pprof_encoder *encoder, const struct usage_reading *reading,
			uint64_t time_zero, struct buffer *out);

/* Adds it to the tables' builder. */
must_check struct error *pprof_read_usage(struct pprof_tables *tables, struct reader message);
