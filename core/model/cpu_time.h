/* How much of the target's CPU time has samples. */
#pragma once

#include "core/base/util.h"

/* In nanoseconds. All zero if it is not known. */
struct cpu_time {
	uint64_t counted; /* by the kernel, apart from any sample */
	uint64_t sampled; /* the weight of the timer's samples */
	uint64_t step;	  /* if the two differ by chance, the size of one such difference; or 0 */
};

static inline struct cpu_time cpu_time_since(const struct cpu_time *now,
					     const struct cpu_time *then)
{
	return (struct cpu_time){now->counted - MIN(now->counted, then->counted),
				 now->sampled - then->sampled, now->step};
}

/* The percentage that has no samples. 0 if that is at most 5, or may be chance. */
double cpu_time_missed(const struct cpu_time *time);
