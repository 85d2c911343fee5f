/*
 * The container that perf writes, in its file form or its pipe form. It fills in the header, undoes
 * compression, and hands over the kernel's records in the order in which they were written.
 */
#pragma once

#include "core/base/byte_stream.h"
#include "core/source/perf_data/perf_header.h"

/* perf's own record: it has been once round all the rings. */
#define PERF_RECORD_FINISHED_ROUND 68

struct perf_record {
	struct perf_event_header header;
	const uint8_t *bytes; /* with the header, and perhaps unaligned */
};

/* Gets the kernel's records and the ends of rounds. The place is added to its error. */
typedef struct error *perf_record_visitor(void *context, const struct perf_record *record);

/* Whether these first bytes are perf's, if only of a kind that perf_file_read refuses. */
bool perf_file_recognise(struct reader head);

must_check struct error *perf_file_read(struct byte_stream *stream, struct perf_header *header,
					struct notices *notices, perf_record_visitor *visit,
					void *context);
