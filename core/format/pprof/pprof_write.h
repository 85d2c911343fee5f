/* Encodes pprof in memory: a query's samples all at once, or a recording as it goes on. */
#pragma once

#include "core/base/text.h"
#include "core/profile/query/visit.h"

/* Each appends a whole gzipped file: with the time of each sample, or merged over time. */
void pprof_write_recording(struct profile *profile, const struct query *query, struct buffer *out);
void pprof_write_merged(struct profile *profile, const struct query *query, struct buffer *out);

/* The part of a run that a file covers. All zero is the whole run. */
struct pprof_span {
	uint64_t from, to; /* `from` becomes the file's time zero */

	/* The parts of the run's totals that belong to earlier files. */
	uint64_t losses_before[LOSS_KIND_COUNT];
	struct cpu_time cpu_time_before;

	bool no_cmdline; /* as in a query */
};

struct pprof_writer;

/*
 * The first events that the profile has by now get columns of their own. With `tracks_names`, the
 * writer keeps what pprof_writer_final_tables needs.
 */
never_null struct pprof_writer *
pprof_writer_create(struct profile *profile, const struct pprof_span *span, bool tracks_names);
void pprof_writer_destroy(struct pprof_writer *writer);

/* A sample_visitor, whose context is the writer. */
void pprof_writer_add(void *context, const struct sample_group *group);

/*
 * These sample_visitors keep a gauge's level in fields that only stacktop reads, for a file that is
 * cut off or still being written. The first skips other events.
 */
void pprof_writer_charge(void *context, const struct sample_group *group);
void pprof_writer_release(void *writer, const struct sample_group *group);

/* Before the last chunk: adds all that the gauges hold as ordinary samples, for any reader. */
void pprof_writer_add_levels(struct pprof_writer *writer, struct profile *profile,
			     const struct query *query);
