/* The kernel's own count of the target's CPU time, which does not depend on any sample. */
#pragma once

#include "core/source/perf_event/attr.h"
#include "core/source/target/task_set.h"

/* An event that only counts, for one task and its later children, or for a cgroup. */
struct time_counter {
	int fd;
	uint32_t late_tid; /* if it was opened during the run; otherwise 0 */
};

struct cpu_clock {
	const struct task_set *task_set;
	const struct kernel_features *features;
	VEC(struct time_counter) counters;
	uint64_t closed; /* the time in counters that have been closed */
	uint64_t zero, last;
	bool started, stopped;
	bool is_unreliable; /* a counter could not be opened, or would count other tasks too */
};

/* Each of these two opens at most `spare` descriptors. */

/* Call it once, when every task of the target is known. */
void cpu_clock_open(struct cpu_clock *clock, const struct thread_table *tasks, size_t spare);

/* Adds a task that was found during the run, and does not descend from a counted one. */
void cpu_clock_add_task(struct cpu_clock *clock, const struct known_thread *task, size_t spare);

/* The clock counts between these. A command's counts from its exec. */
void cpu_clock_start(struct cpu_clock *clock);
void cpu_clock_stop(struct cpu_clock *clock);

/* Undoes cpu_clock_add_task, for a task that proves to have inherited a counter. */
void cpu_clock_forget_task(struct cpu_clock *clock, uint32_t tid);

/* Closes the counters of added tasks that have exited. */
void cpu_clock_close_unused(struct cpu_clock *clock, const struct thread_table *tasks);

/* Nanoseconds since the start. It interrupts each CPU that is running the target. */
uint64_t cpu_clock_read(const struct cpu_clock *clock);

/* The step in which the kernel counts, or 0 if the count is exact. */
uint64_t cpu_clock_step(const struct cpu_clock *clock);

void cpu_clock_free(struct cpu_clock *clock);
