/*
 * Encodes identities. Each is a record with its text inside, so that the writer need not keep that.
 * For other tools a sample also has the texts as labels, whose strings the writer must keep.
 */
#pragma once

#include "core/format/pprof/pprof_encoder.h"

/* All but the first three members start as zero. */
struct identity_records {
	const struct profile *profile;
	uint64_t from; /* the file's time zero */
	bool no_cmdline;

	struct buffer out;  /* encoded fields of the profile, which must precede the samples */
	struct map written; /* by id */
	struct map latest;  /* by identity_key: the id that the file has as the latest */
	uint64_t count;
	size_t label_bytes; /* what the labels' strings have added to the encoder */
	bool keeps_all_labels;
};

void identity_records_free(struct identity_records *records);

/* Adds to a Sample message. `identity` may be NULL. */
void identity_records_label(struct identity_records *records, struct pprof_encoder *encoder,
			    const struct identity *identity, struct buffer *sample);

/* Makes the file have the latest identity of this process, and of its ancestors. */
void identity_records_add_process(struct identity_records *records,
				  const struct identity *identity);

/* Writes the latest identity of each process in the file, if that has changed. */
void identity_records_update(struct identity_records *records);
