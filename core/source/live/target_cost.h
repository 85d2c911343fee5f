/*
 * Estimates how much of the target's time goes to being sampled, from the numbers of its samples
 * and context switches. The kernel does not count that time apart, so this may be off by half.
 */
#pragma once

#include "core/source/live/open_events.h"
#include "core/source/perf_event/decode.h"

/* A zeroed struct is the start. Times are in nanoseconds. */
struct target_cost {
	uint64_t timer_restart; /* measured here, since a hypervisor makes it ten times slower */

	/* Since the last update. */
	uint64_t in_samples, in_switches, in_probes;
	uint64_t allocations;
	struct map busy_threads; /* as keys: those with samples */

	uint64_t updated, cpu_time; /* at the last update */
	float percent;		    /* negative if unknown */
	bool has_warned;
};

void target_cost_start(struct target_cost *cost, uint64_t now);
void target_cost_free(struct target_cost *cost);

/* `task` may be NULL. */
void target_cost_add_sample(struct target_cost *cost, const struct open_event *opened,
			    const struct known_thread *task, const struct kernel_sample *sample);

/* Call it for each record of a switch out. */
void target_cost_add_switch(struct target_cost *cost, const struct open_events *events,
			    const struct known_thread *task);

void target_cost_add_probes(struct target_cost *cost, struct heap_counts counts);

/*
 * Sets `percent`, and warns once if it is high. It is a share of the target's CPU time, or of one
 * CPU if the target used less. `has_switch_records` is true if target_cost_add_switch is called.
 */
void target_cost_update(struct target_cost *cost, const struct open_events *events,
			bool has_switch_records, uint64_t cpu_time, uint64_t now);
