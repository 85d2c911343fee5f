/*
 * Without privilege a timer belongs to one task on one CPU. It first fires after a whole period,
 * and the time since it last fired is lost when the task ends. This keeps that loss small.
 */
#pragma once

#include "core/source/live/open_events.h"

struct task_timers {
	uint64_t new_tasks, sampled_time; /* since the last update */
	uint64_t updated;

	/* Recent sums, in which older parts count for less. */
	double tasks;
	double at_risk, sampled; /* in nanoseconds */
	bool has_short_tasks;	 /* the loss may be significant */
};

/* Call it when a task that `parent` started has ended. */
void task_timers_child_ended(struct open_events *events, struct known_thread *parent);

/* Updates `has_short_tasks`. */
void task_timers_review(struct task_timers *timers, const struct open_events *events, uint64_t now);

/*
 * The same, and runs the timers faster while the target has many tasks for its CPU time, and drops
 * the surplus. `may_speed_up` is false if that would cost the target too much, or lose samples.
 */
void task_timers_update(struct task_timers *timers, struct open_events *events, bool may_speed_up,
			uint64_t now);
