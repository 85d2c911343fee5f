/* How many of the samples that ran a script have its frames, and what to do about the others. */
#pragma once

#include "core/model/model.h"

struct script_coverage {
	uint64_t samples[SCRIPT_STATUS_COUNT];
};

/* The samples that ran a script, and those of them that have none of its frames. */
uint64_t script_samples(const struct script_coverage *coverage);
uint64_t script_samples_missing(const struct script_coverage *coverage);

/* Whether some samples have this status, and it means that frames are missing. */
static inline bool script_needs_remedy(const struct script_coverage *coverage,
				       enum script_status status)
{
	return status > SCRIPT_READ && coverage->samples[status];
}

/* The cause and the fix, or NULL for a status that needs none. */
const char *script_remedy(enum script_status status);

/*
 * "70 of 1,000 samples in a script lack its frames (lost): REMEDY", for a status that needs one.
 * With `is_live`, the fix is the one for this machine and user. The caller frees it.
 */
never_null char *script_explain(const struct script_coverage *coverage, enum script_status status,
				bool is_live);
