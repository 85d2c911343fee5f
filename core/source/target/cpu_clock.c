#include "core/source/target/cpu_clock.h"

#include "core/base/clock.h"
#include "core/base/file.h"

static bool is_whole_machine(const struct cpu_clock *clock)
{
	return clock->task_set->kind == TASKS_MACHINE && !clock->task_set->cgroup;
}

uint64_t cpu_clock_step(const struct cpu_clock *clock)
{
	return is_whole_machine(clock) ? SECOND / (uint64_t)sysconf(_SC_CLK_TCK) : 0;
}

/* Leaves out interrupts, since a timer takes no samples of those that an idle CPU serves. */
static uint64_t read_machine(const struct cpu_clock *clock)
{
	const struct task_set *task_set = clock->task_set;
	autofree char *text = file_read_text("/proc/stat");
	uint64_t ticks = 0;

	for (char *line = text; line && (line = strstr(line, "\ncpu"));) {
		unsigned long cpu = strtoul(line + strlen("\ncpu"), &line, 10);
		bool is_sampled = !task_set->some_cpus ||
				  (cpu < CPUS_MAX && cpus_have(&task_set->cpus, (int)cpu));

		/* User, nice and system. */
		for (int column = 0; is_sampled && column < 3; column++)
			ticks += strtoull(line, &line, 10);
	}
	return ticks * cpu_clock_step(clock);
}

static uint64_t read_counter(const struct time_counter *counter)
{
	uint64_t values[2];

	return read(counter->fd, values, sizeof(values)) == sizeof(values) ? values[1] : 0;
}

uint64_t cpu_clock_read(const struct cpu_clock *clock)
{
	if (clock->stopped)
		return clock->last;

	uint64_t time = is_whole_machine(clock) ? read_machine(clock) : clock->closed;

	vec_each(counter, &clock->counters)
		time += read_counter(counter);
	return time - MIN(time, clock->zero);
}

static struct perf_event_attr attr_of_counter(void)
{
	struct perf_event_attr attr = attr_of_dummy();

	attr.sample_period = 0;
	attr.disabled = 0;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	return attr;
}

/* A task that has exited or may not be sampled has no samples either. */
static void open_counter(struct cpu_clock *clock, const struct perf_event_attr *attr, int pid,
			 int cpu, size_t *spare)
{
	unsigned long flags = clock->task_set->cgroup ? PERF_FLAG_PID_CGROUP : 0;
	int fd = *spare ? open_perf_event(attr, pid, cpu, flags) : -1;

	if (fd < 0) {
		clock->is_unreliable |= !*spare || errno == EMFILE || errno == ENOMEM;
		return;
	}
	--*spare;
	vec_push(&clock->counters, (struct time_counter){fd, clock->started ? (uint32_t)pid : 0});
}

static void open_on_task(struct cpu_clock *clock, const struct known_thread *task, size_t *spare)
{
	const struct task_set *task_set = clock->task_set;
	struct perf_event_attr attr = attr_of_counter();

	if (!task->sampled)
		return;
	attr.disabled = attr.enable_on_exec = task_set->kind == TASKS_COMMAND && !clock->started;
	attr.inherit = task_set_samples_child(task_set, task, task->pid);
	if (attr.inherit && !task_set->descendants) {
		attr_set_flag(&attr, ATTR_INHERIT_THREAD, clock->features->inherits_threads);
		clock->is_unreliable |= !clock->features->inherits_threads;
	}
	if (!task_set->some_cpus)
		open_counter(clock, &attr, (int)task->tid, -1, spare);
	for (int cpu = -1; (cpu = cpus_next(&task_set->cpus, cpu)) >= 0;)
		open_counter(clock, &attr, (int)task->tid, cpu, spare);
}

static void open_on_cgroup(struct cpu_clock *clock, size_t *spare)
{
	struct perf_event_attr attr = attr_of_counter();
	struct cpus cpus = clock->task_set->cpus;

	if (!clock->task_set->some_cpus)
		cpus_online(&cpus);
	for (int cpu = -1; (cpu = cpus_next(&cpus, cpu)) >= 0;)
		open_counter(clock, &attr, clock->task_set->cgroup_fd, cpu, spare);
}

void cpu_clock_open(struct cpu_clock *clock, const struct thread_table *tasks, size_t spare)
{
	if (clock->task_set->cgroup)
		open_on_cgroup(clock, &spare);
	if (clock->task_set->kind != TASKS_MACHINE)
		map_each(slot, &tasks->by_tid)
			open_on_task(clock, slot->pointer, &spare);

	/* Partial counts are of no use, and their descriptors are. */
	if (clock->is_unreliable)
		cpu_clock_free(clock);
}

void cpu_clock_start(struct cpu_clock *clock)
{
	clock->zero = cpu_clock_read(clock);
	clock->started = true;
}

void cpu_clock_stop(struct cpu_clock *clock)
{
	clock->last = cpu_clock_read(clock);
	clock->stopped = true;
}

void cpu_clock_add_task(struct cpu_clock *clock, const struct known_thread *task, size_t spare)
{
	if (clock->started && !clock->is_unreliable)
		open_on_task(clock, task, &spare);
}

static void close_counter(struct cpu_clock *clock, size_t position)
{
	close(clock->counters.items[position].fd);
	clock->counters.items[position] = clock->counters.items[--clock->counters.count];
}

void cpu_clock_forget_task(struct cpu_clock *clock, uint32_t tid)
{
	for (size_t i = clock->counters.count; i-- > 0;)
		if (clock->counters.items[i].late_tid == tid)
			close_counter(clock, i);
}

void cpu_clock_close_unused(struct cpu_clock *clock, const struct thread_table *tasks)
{
	for (size_t i = clock->counters.count; i-- > 0;) {
		const struct time_counter *counter = &clock->counters.items[i];

		if (counter->late_tid && !thread_table_find(tasks, counter->late_tid)) {
			clock->closed += read_counter(counter);
			close_counter(clock, i);
		}
	}
}

void cpu_clock_free(struct cpu_clock *clock)
{
	vec_each(counter, &clock->counters)
		close(counter->fd);
	vec_free(&clock->counters);
}
