/*
 * Chooses how long samples may wait, once some process has generated code. A perf map has no times,
 * so a change in it is dated by when its samples arrive; a runtime's names depend on late reads;
 * deep stacks need a prompt plan, and fill the ring of readings. So the wait is short, unless
 * nearly all recent samples needed none of those.
 */
#pragma once

#include "core/source/live/live.h"

/* A zeroed struct is ready. */
struct delay_advisor {
	uint32_t samples, urgent; /* in this period */
	uint64_t period_start;
	bool can_wait;
};

static inline void delay_advisor_note(struct delay_advisor *advisor, bool is_urgent)
{
	advisor->samples++;
	advisor->urgent += is_urgent;
}

enum sample_delay delay_advisor_update(struct delay_advisor *advisor, uint64_t time);
