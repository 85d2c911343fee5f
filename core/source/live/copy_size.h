/*
 * The whole policy for how much user stack the kernel copies with each sample. Every byte costs the
 * target time, so the size follows what recent walks needed. The analyser thread requests a size,
 * and the sampler thread applies it as far as the rings allow.
 */
#pragma once

#include <stdatomic.h>

#include "core/base/wakeup.h"

#define FIRST_COPY (32 * KIB)
#define COPY_STEPS 5

struct open_events;

/* The analyser's half. Zero is the initial state. */
struct copy_advisor {
	uint32_t needed[COPY_STEPS]; /* this round's walks, by the smallest size that suffices */
	uint32_t walks;
	uint32_t rounds_below_size; /* consecutive rounds that needed less than the current size */
	uint32_t largest_need;	    /* of those rounds */
	uint32_t backoff_shift;	    /* each growth doubles the rounds required for a shrink */
};

/* The sampler's half. Other threads use only the first three members. */
struct copy_size {
	const struct wakeup *sampler;
	_Atomic uint32_t current;   /* written by the sampler */
	_Atomic uint32_t requested; /* written by the analyser; 0 until then */

	uint32_t largest;     /* the most that the rings allow; 0 if the size is fixed */
	uint64_t sample_rate; /* expected each second on a busy CPU */
	uint64_t next_resize; /* the earliest time for the next change */
	bool reported_limit;
};

/* For the analyser thread. */

/* Asks the sampler for a size. Growth wakes it, and a shrink waits for its next round. */
void copy_size_request(struct copy_size *size, uint32_t bytes);

/* Counts a walk that needed a copy of `wanted` bytes. */
void copy_advisor_note(struct copy_advisor *advisor, uint32_t wanted);

/* Call it at each tick. `has_waits` is true if some event measures off-CPU time. */
void copy_advisor_update(struct copy_advisor *advisor, struct copy_size *size, bool has_waits);

/* For the sampler thread. */

/* Sets the first size, once the rings are open. `fixed` is the user's choice, or 0. */
void copy_size_init(struct copy_size *size, struct open_events *events, uint32_t fixed);

/* Reopens the events with the requested size. No sample is lost or counted twice. */
void copy_size_apply(struct copy_size *size, struct open_events *events, uint64_t now);
