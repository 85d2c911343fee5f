/*
 * The samples of a pprof file that stacktop did not write. Its strings usually come last, so equal
 * samples are summed until the end, when each sample type becomes an event.
 */
#pragma once

#include "core/base/notices.h"
#include "core/format/pprof/pprof_sample.h"
#include "core/format/pprof/pprof_tally.h"

struct pprof_type {
	uint64_t fields[TYPE_FIELDS];
};

struct pprof_foreign {
	VEC(struct pprof_type) types;
	struct pprof_type period_type;
	uint64_t period, default_type, duration;
	struct tally tally;
	size_t tally_limit;	/* in bytes; a larger tally is moved to `earlier` */
	struct scratch earlier; /* for each entry: the key's size, the sums and the key */
	uint64_t sample_count;
	number_list totals, divisors; /* of each value: its sum and its greatest common divisor */
	uint64_t negative_values;
	struct pprof_sample sample;
	struct buffer key;
};

struct pprof_foreign pprof_foreign_for(const struct profile_builder *builder,
				       struct notices *notices);
void pprof_foreign_free(struct pprof_foreign *foreign);
size_t pprof_foreign_bytes(const struct pprof_foreign *foreign); /* in memory */

/* Adds a field of the profile. Fields that are not about samples are ignored. */
must_check struct error *pprof_foreign_add(struct pprof_foreign *foreign,
					   const struct protobuf_field *field);

/* If the file was cut off, samples that lack their names are left out. */
must_check struct error *pprof_foreign_finish(struct pprof_foreign *foreign,
					      struct pprof_tables *tables, bool cut_off,
					      struct notices *notices);
