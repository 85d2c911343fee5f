/* The writer's state, which pprof_write.c adds to and pprof_chunk.c takes from. */
#pragma once

#include "core/format/io/gzip_writer.h"
#include "core/format/pprof/change_writer.h"
#include "core/format/pprof/identity_records.h"
#include "core/format/pprof/pprof_encoder.h"
#include "core/format/pprof/pprof_tally.h"
#include "core/format/pprof/pprof_write.h"
#include "core/profile/query/weighing.h"

struct pprof_writer {
	struct profile *profile;
	struct query query; /* borrows its strings */
	struct pprof_span span;
	struct pprof_encoder encoder;
	struct map positions; /* from an event's number to its position in the file, plus one */
	uint32_t column_count;
	bool has_counts;    /* the file has the column of samples */
	bool names_program; /* the first mapping is written */
	uint32_t usage_cursor;
	struct buffer samples, final_tables, sample, part;
	struct change_writer changes;
	uint64_t change_bytes, restated_bytes; /* since the last restatement, and in it */
	uint64_t other_bytes;		       /* that a restatement does not replace */
	struct identity_records identities;
	struct tally tally; /* if merged, or for a level: the sums of each distinct sample */

	/* Only for a file that is written all at once. */
	struct gzip_writer *gzip;
	struct buffer *compressed;
	bool merged;
	VEC(wide_weight) sums; /* by event; empty if all are known to fit */
};

/* Adds the readings of processes and of the machine that are new since the last call. */
void pprof_writer_put_usage(struct pprof_writer *writer);

/* Adds a progress record after the samples, and with `is_last` the end of the file. */
void pprof_writer_put_progress(struct pprof_writer *writer, uint64_t dropped, bool is_last);
