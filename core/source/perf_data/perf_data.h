/* Reads perf.data, and yields the records that live sampling would have, in order of time. */
#pragma once

#include "core/base/byte_stream.h"
#include "core/base/notices.h"
#include "core/model/record.h"
#include "core/model/sampling.h"

/* The record is valid only during the call. A tick ends each run of records. */
typedef void record_emitter(void *context, const struct record *record, size_t size);

/*
 * Of `sampling`, only the choice of fields matters. The first tick is time zero, and precedes every
 * sample. If the file is damaged, the records before the damage are still sent.
 */
must_check struct error *perf_data_read(struct byte_stream *stream, const struct sampling *sampling,
					size_t max_memory, struct notices *notices,
					record_emitter *emit, void *context);
