/* Selects the samples of slow waits and of slow --around calls. */
#pragma once

#include "core/profile/query/query.h"
#include "core/profile/store/internal.h"

struct length_verdict {
	bool is_kept;
	uint64_t each; /* if not 0, each sample weighs this, whatever its own weight */
};

/* `dataset` has the samples. With no limit, and of a gauge, all are kept as they are. */
struct length_verdict judge_length(const struct dataset *dataset, const struct labels *labels,
				   uint64_t limit);
