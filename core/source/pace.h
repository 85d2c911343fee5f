/* Chooses the rate of each stream and the size of its stack copy, as the run goes on. */
#pragma once

#include "core/source/streams.h"

struct pace {
	uint32_t largest_copy; /* that the rings can take at this rate; 0 if the size is fixed */
	uint64_t window_start;
	uint64_t missed;      /* records lost or dropped before this window */
	unsigned bad_windows; /* in a row */
	uint64_t calm_since;  /* the last loss or change of rate */
	uint64_t next_resize; /* the earliest time for a new copy size */
};

/* Call it after each round, with the records lost or dropped since the start. */
void pace_rates(struct pace *pace, struct streams *streams, uint64_t missed, uint64_t now);

void pace_copy(struct pace *pace, struct streams *streams, uint32_t wanted, uint64_t now);

/* The greatest factor by which any event is thinned. */
uint32_t pace_slowdown(const struct streams *streams);
