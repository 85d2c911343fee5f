/* Judges whether a comparison's total grew by more than a limit. */
#pragma once

#include "core/profile/query/comparison.h"

enum gate_verdict {
	GATE_WITHIN_LIMIT,
	GATE_WITHIN_NOISE,
	GATE_EXCEEDED,
	GATE_UNDECIDED, /* the samples that a side lacks could reverse it */
};

struct gate {
	enum gate_verdict verdict;
	struct change total;
	bool uses_kernel_count; /* `total` is the kernel's own, since the samples miss much of it */
	double missing_before, missing_now; /* the part of each side that has no samples, 0 to 1 */
};

/* `limit` is a percentage. */
struct gate gate_judge(const struct snapshot *snapshot, double limit);
