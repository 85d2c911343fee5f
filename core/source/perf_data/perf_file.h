/*
 * Reads perf's container, in its file form or its pipe form. It fills in the header, decompresses,
 * and visits the kernel's records in the order in which they were written.
 */
#pragma once

#include "core/base/byte_stream.h"
#include "core/base/notices.h"
#include "core/source/perf_data/perf_header.h"

/* perf's own record, written after it has drained every ring once. */
#define PERF_RECORD_FINISHED_ROUND 68

struct perf_record {
	struct perf_event_header header;
	const uint8_t *bytes; /* with the header, and perhaps unaligned */
};

/* Called for the kernel's records and the ends of rounds. The file offset is added to its error. */
typedef struct error *perf_record_visitor(void *context, const struct perf_record *record);

/* Whether these first bytes are perf.data, including kinds that perf_file_read rejects. */
bool perf_file_recognise(struct reader head);

must_check struct error *perf_file_read(struct byte_stream *stream, struct perf_header *header,
					struct notices *notices, perf_record_visitor *visit,
					void *context);
