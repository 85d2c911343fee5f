/* Ranks the peaks of the load, and the slowest waits and calls, for the Timeline's jumps. */
#pragma once

#include "core/profile/query/lanes.h"

enum spike_kind {
	SPIKE_NONE,
	SPIKE_PEAK,
	SPIKE_SLOW,
};

/* It stays valid after its snapshot. */
struct spike {
	enum spike_kind kind;
	size_t rank; /* from 1 */
	struct time_window span;
	uint64_t thread; /* a thread_key */
	uint32_t event;
	double size; /* a peak's rate, as for lane_rate; or a duration */

	double usual;	/* of a peak: the median rate */
	bool is_shared; /* of a peak: its thread caused under half of it */

	const char *reason; /* of a wait, or NULL */
	bool is_call, is_idle;
};

/*
 * Returns the spike that ranks next after `last`, which may be of an older snapshot. It returns the
 * first after the last of all, or if `last` is of another kind; SPIKE_NONE if there are none.
 */
struct spike spike_after(const struct snapshot *snapshot, enum spike_kind kind,
			 const struct spike *last);
