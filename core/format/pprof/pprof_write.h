/*
 * Writes gzipped pprof as samples come. Whatever a sample refers to is written before it, so every
 * flushed prefix of the output is a profile.
 */
#pragma once

#include "core/profile/query/visit.h"
#include "core/profile/store/profile.h"

/* The part of a run that a file covers. All zero is the whole run. */
struct pprof_span {
	uint64_t from, to;			 /* `from` becomes the file's time zero */
	uint64_t losses_before[LOSS_KIND_COUNT]; /* those that belong to earlier files */
};

struct pprof_writer;

/* The first events that the profile has by now get columns of their own. */
never_null struct pprof_writer *pprof_writer_create(const struct profile *profile,
						    const struct pprof_span *span, FILE *out);
void pprof_writer_destroy(struct pprof_writer *writer);

/* A sample_visitor, whose context is the writer. */
void pprof_writer_add(void *context, const struct sample_group *group);

must_check struct error *pprof_writer_flush(struct pprof_writer *writer);
must_check struct error *pprof_writer_finish(struct pprof_writer *writer);

/* All that passes the query, at once: with its time, or merged over time. */
must_check struct error *pprof_write_recording(struct profile *profile, const struct query *query,
					       const struct pprof_span *span, FILE *out);
must_check struct error *pprof_write_merged(struct profile *profile, const struct query *query,
					    const struct pprof_span *span, FILE *out);
