/* Under `wall`: keeps a thread's timer samples in step with the time that its switches show. */
#pragma once

#include "core/base/util.h"

/* Shared by an event's threads. */
struct run_timer {
	bool corrects_weights; /* the timer sees all CPU time, so any difference is chance */
	int64_t overcharged;   /* by samples of threads that ended before they had run as long */
};

struct run_time {
	int64_t unsampled; /* time on the CPU, less the weight of the timer's samples */
	uint64_t period;   /* of its last sample */
};

/* The weight of a sample of this period. It is taken off the unsampled time. */
uint64_t run_time_weigh(struct run_time *time, const struct run_timer *timer, uint64_t period);

/* Takes off and returns the time that no sample is likely to cover; all of it if `last`. */
uint64_t run_time_take_missed(struct run_time *time, struct run_timer *timer, bool last);
