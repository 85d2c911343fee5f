#include "core/source/live/target_cost.h"

#include <sys/timerfd.h>

#include "core/base/clock.h"
#include "core/source/live/live.h"

/* In nanoseconds, as measured on the machine of tests/bench/README.md. */
#define SAMPLE_TIME 2000
#define COPY_TIME_PER_KIB 300
#define PINNED_READ_TIME 40000
#define SWITCH_TIME 600 /* for a task that has any event */
#define SWITCH_RECORDS_TIME 1700
#define PROBE_TIME 1200
#define SINGLE_STEP_TIME 10000

#define TIMER_TRIALS 5
#define THREADS_EXAMINED 16

/* A target that uses less than this part of a CPU is measured against that part. */
#define LEAST_LOAD 5

/* A shorter time, as at the end of a run, says too little. */
#define SHORTEST_INTERVAL (100 * MILLISECOND)

/* The timer is the CPU's next, so the kernel reprograms the hardware to start and to stop it. */
static uint64_t measure_timer_restart(void)
{
	autoclose int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	struct itimerspec soon = {.it_value = to_timespec(100 * MICROSECOND)}, never = {0};
	uint64_t least = UINT64_MAX;

	for (int trial = 0; trial < TIMER_TRIALS; trial++) {
		uint64_t start = clock_now();

		timerfd_settime(timer, 0, &soon, NULL);
		timerfd_settime(timer, 0, &never, NULL);
		least = MIN(least, clock_now() - start);
	}
	return least;
}

void target_cost_start(struct target_cost *cost, uint64_t now)
{
	cost->timer_restart = measure_timer_restart();
	cost->updated = now;
}

void target_cost_free(struct target_cost *cost)
{
	map_free(&cost->busy_threads);
}

void target_cost_add_sample(struct target_cost *cost, const struct open_event *opened,
			    const struct known_thread *task, const struct kernel_sample *sample)
{
	bool interrupts = opened->pace.period || opened->part->may_multiplex;
	uint64_t *sum =
		opened->part->kind == SAMPLE_SWITCHING || opened->part->kind == SAMPLE_WAKING
			? &cost->in_switches
			: &cost->in_samples;

	*sum += SAMPLE_TIME + sample->stack.size * COPY_TIME_PER_KIB / KIB +
		(interrupts ? cost->timer_restart : 0);
	if (task && task->wakes_reader && open_event_can_wake_reader(opened))
		*sum += PINNED_READ_TIME;
	if (task && cost->busy_threads.count < THREADS_EXAMINED)
		map_put(&cost->busy_threads, task->tid, true);
}

/* Between tasks that inherited the same events, the kernel leaves their timer running. */
static uint64_t switch_time(const struct target_cost *cost, const struct open_events *events,
			    const struct known_thread *task)
{
	if (events->machine_wide)
		return 0;
	return SWITCH_TIME +
	       (events->has_task_timers && task->has_own_events ? cost->timer_restart : 0);
}

void target_cost_add_switch(struct target_cost *cost, const struct open_events *events,
			    const struct known_thread *task)
{
	cost->in_switches += SWITCH_RECORDS_TIME + switch_time(cost, events, task);
}

void target_cost_add_probes(struct target_cost *cost, struct heap_counts counts)
{
	cost->in_probes += counts.hits * PROBE_TIME + counts.stepped_hits * SINGLE_STEP_TIME;
	cost->allocations += counts.calls;
}

/* A thread that switches often also runs often, so only some with samples are examined. */
static void add_unrecorded_switches(struct target_cost *cost, const struct open_events *events,
				    uint64_t now)
{
	map_each(slot, &cost->busy_threads) {
		struct known_thread *task = thread_table_find(events->tasks, (uint32_t)slot->key);
		uint64_t count = task ? proc_count_switches(task->pid, task->tid) : 0;

		if (!count)
			continue;
		if (task->switches_counted_at == cost->updated && count > task->switch_count)
			cost->in_switches +=
				(count - task->switch_count) * switch_time(cost, events, task);
		task->switch_count = count;
		task->switches_counted_at = now;
	}
}

void target_cost_update(struct target_cost *cost, const struct open_events *events,
			bool has_switch_records, uint64_t cpu_time, uint64_t now)
{
	if (now - cost->updated < SHORTEST_INTERVAL)
		return;
	if (!has_switch_records && !events->machine_wide)
		add_unrecorded_switches(cost, events, now);

	uint64_t whole =
		MAX(cpu_time - MIN(cpu_time, cost->cpu_time), (now - cost->updated) / LEAST_LOAD);
	uint64_t spent = MIN(cost->in_samples + cost->in_switches + cost->in_probes, whole);

	cost->percent = events->clock.is_unreliable ? -1 : 100 * (float)spent / (float)whole;
	if (cost->percent > HIGH_TARGET_COST && !cost->has_warned) {
		cost->has_warned = true;
		if (cost->in_probes > MAX(cost->in_samples, cost->in_switches))
			notice_warning(events->notices, "allocations-slow-target",
				       cost->allocations * MILLISECOND /
					       ((now - cost->updated) / 1000),
				       (int)cost->percent);
		else if (cost->in_samples > cost->in_switches)
			notice_warning(events->notices, "samples-slow-target", (int)cost->percent);
		else if (has_switch_records)
			notice_warning(events->notices, "waits-slow-target", (int)cost->percent);
		else
			notice_warning(events->notices, "switches-slow-target", (int)cost->percent);
	}
	cost->in_samples = cost->in_switches = cost->in_probes = cost->allocations = 0;
	cost->updated = now;
	cost->cpu_time = cpu_time;
	map_free(&cost->busy_threads);
}
