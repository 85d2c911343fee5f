/* Encodes pprof in memory: a query's samples all at once, or a recording chunk by chunk. */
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

/*
 * A piece of a recording, not compressed. `tables` defines all that `samples` refers to and goes
 * first, so the chunks so far always make a readable profile.
 */
struct pprof_chunk {
	struct buffer tables, samples;
	struct buffer changes; /* to gauges; they go between those two, and not in the final file */

	/*
	 * Only with `tracks_names`, once changes are most of the file; otherwise empty. It can
	 * replace all changes and progress records so far, this chunk's included.
	 */
	struct buffer restated;

	size_t final_size; /* of `samples`, without a progress record that a later one replaces */
	bool is_last;
};

void pprof_chunk_free(struct pprof_chunk *chunk);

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

/*
 * Returns all that was added since the last chunk; the caller frees it. `dropped` is how
 * many samples were left out of this file so far, which it counts as lost.
 */
struct pprof_chunk pprof_writer_take_chunk(struct pprof_writer *writer, uint64_t dropped,
					   bool is_last);

/* Encodes the names that have become final, and returns whether none is still provisional. */
bool pprof_writer_update_names(struct pprof_writer *writer);

/*
 * After the last chunk: the whole file's tables with the best names so far, which the caller frees.
 * Followed by `final_size` bytes of each chunk's samples, they make the final file.
 */
struct buffer pprof_writer_final_tables(struct pprof_writer *writer);
