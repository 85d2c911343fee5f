/* Uses the switch records in the sample rings to tell whether a thread ran after its sample. */
#pragma once

#include "core/model/record.h"
#include "core/source/ring/ring.h"

#define PREEMPTED_SAMPLES_MAX 8

struct preempted_sample {
	struct record head;
	uint64_t position; /* of its record in the ring */
	bool is_switched_out;
};

/* The time from a sample to its thread's preemption, on one CPU. */
struct preemption_delay {
	uint64_t usual;	      /* estimated from the delays so far; 0 at first */
	uint64_t wakeup_time; /* what many threads add to it, set by the caller */
};

/*
 * For a reader thread, with its own copy of the ring. Looks at the new records, and finds the last
 * sample of each thread that was preempted at once, and has not come back to this CPU.
 */
size_t find_preempted_samples(struct ring *ring, struct preemption_delay *expected,
			      struct preempted_sample samples[PREEMPTED_SAMPLES_MAX]);

/* For the sampler. A zeroed struct is empty. */
struct switch_check {
	VEC(struct record) switches_in; /* by thread, then by time */
	uint64_t lost_from, lost_to;	/* some may have been lost between these times */
};

/* Collects the switches of all CPUs that have not been drained yet. */
void switch_check_scan(struct switch_check *check, const struct rings *rings);

/* Whether the thread stayed off every CPU from its sample to the end of the read. */
bool switch_check_passes(const struct switch_check *check, const struct reading *reading);
void switch_check_free(struct switch_check *check);
