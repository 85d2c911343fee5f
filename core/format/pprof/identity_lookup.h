/* Reads what identity_records.h encodes. */
#pragma once

#include "core/format/pprof/pprof_tables.h"

/* Takes a field of the profile: PROFILE_IDENTITY or PROFILE_LATEST_IDENTITY. */
must_check struct error *pprof_add_identity(struct pprof_tables *tables,
					    const struct protobuf_field *field);

/* Gives the builder the identity with this number in the file, unless it has it. */
must_check struct error *pprof_identity(struct pprof_tables *tables, uint64_t number,
					identity_id *id);
