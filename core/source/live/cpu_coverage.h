/* Compares the CPU time that the timer's samples stand for with the kernel's own count. */
#pragma once

#include "core/source/live/open_events.h"
#include "core/source/live/queue_writer.h"

struct cpu_coverage {
	const struct event *timer; /* the first event that measures all CPU time, or NULL */
	uint64_t zero;		   /* the kernel's count when that was added */
	struct cpu_time time;	   /* only samples that reach the queue are added */
};

/* Call it for each new event. */
void cpu_coverage_add_event(struct cpu_coverage *coverage, const struct open_events *events,
			    const struct event *event);

/* `counted` is the kernel's count. Sends a RECORD_CPU_TIME. */
void cpu_coverage_update(struct cpu_coverage *coverage, const struct open_events *events,
			 uint64_t counted, struct queue_writer *writer);

/* Adds a notice with the likely cause, if time is missed. Lost samples have their own. */
void cpu_coverage_explain(const struct cpu_coverage *coverage, const struct open_events *events,
			  bool has_short_tasks, bool has_losses);
