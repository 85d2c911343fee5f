/* Lowers an event's sample rate when samples are being lost, and raises it again later. */
#pragma once

#include "core/source/live/open_events.h"

/* Records, since the start. */
struct record_losses {
	uint64_t lost;	  /* in the rings */
	uint64_t dropped; /* at the queue */
};

struct rate_control {
	uint64_t window_start;
	struct record_losses losses; /* before this window */
	unsigned bad_windows;	     /* consecutive windows with too much loss */
	uint64_t best_rate;	     /* the highest rate that reached the queue in those */
	uint64_t stable_since;	     /* the last loss or change of rate */
};

void rate_control_count_switch(struct open_events *events, int cpu);

/* Call it after each round. */
void rate_control_update(struct rate_control *control, struct open_events *events,
			 struct record_losses losses, uint64_t now);

/* The greatest factor by which any event is thinned. */
uint32_t rate_control_slowdown(const struct open_events *events);
