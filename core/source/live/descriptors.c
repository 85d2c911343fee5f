#include "core/source/live/descriptors.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "core/base/clock.h"
#include "core/base/reader.h"
#include "core/source/target/waking_filter.h"

/* Reserved for the analyser and the screen, which must open files to read symbols. */
#define SPARE_DESCRIPTORS 32

size_t descriptors_limit(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 1024;
}

static size_t descriptors_besides_events(const struct open_events *events)
{
	size_t kinds = RING_KIND_COUNT - !events->rings->sizes[RING_BACKUP];

	return SPARE_DESCRIPTORS + kinds * events->rings->cpus.count;
}

size_t descriptors_spare(const struct open_events *events)
{
	size_t limit = descriptors_limit();

	return limit - MIN(limit, events->descriptor_count + events->clock.counters.count +
					  events->tasks->descriptor_count +
					  descriptors_besides_events(events));
}

size_t descriptors_wanted(const struct open_events *events)
{
	size_t open_count = 2, tasks = events->machine_wide ? 1 : events->tasks->by_tid.count;
	size_t on_machine = 0;

	vec_each(event, &events->event_set->events)
		vec_each(part, &(*event)->parts)
			*(part->sees_outsiders ? &on_machine : &open_count) += 2;

	/* The one more is for the CPU clock. */
	return descriptors_besides_events(events) + on_machine * events->rings->cpus.count +
	       (open_count * events->rings->cpus.count + 1) * tasks;
}

struct error *descriptors_explain(const struct open_events *events, const struct open_event *opened,
				  int pid, int code)
{
	if (code == EMFILE)
		return error_new(
			"too few file descriptors for %zu threads on %zu CPUs: the limit is "
			"%zu; raise it with: ulimit -n %zu",
			events->tasks->by_tid.count, events->rings->cpus.count, descriptors_limit(),
			ALIGN_UP(MAX(descriptors_wanted(events), descriptors_limit() + 1), 1024));
	return event_open_error(opened->event ?: events->event_set->events.items[0], &opened->attr,
				pid, code);
}

static struct error *attach_program(struct open_events *events, const struct open_event *opened,
				    int fd)
{
	if (opened->is_filtered)
		return instant_program_follow(events->program, events->tasks->filter);
	if (opened->event->allocations.is_set)
		return heap_program_chain(events->heap.program, events->program);
	return instant_program_attach(events->program, &opened->attr,
				      opened->part->reach != REACH_INHERITED, fd);
}

void descriptors_attach_program(struct open_events *events, const struct open_event *opened, int fd)
{
	if (!events->program || !opened->part || opened->part->no_stack ||
	    opened->part->no_user_stack || opened->ring == RING_BACKUP)
		return;

	struct error *error = attach_program(events, opened, fd);

	if (error)
		notice_warning(events->notices, "instant-read-not-attached", opened->event->name,
			       error->message);
	error_destroy(error);
}

/* A NULL `task` means every task. Returns 0 or an errno. */
static int open_descriptor(struct open_events *events, struct open_event *opened,
			   const struct known_thread *task, const struct cpu_rings *cpu)
{
	uint32_t tid = task ? task->tid : 0;
	bool sees_outsiders = opened->part && opened->part->sees_outsiders;
	bool in_cgroup =
		!tid && events->task_set->cgroup && opened->ring != RING_TASKS && !sees_outsiders;
	int pid = tid ? (int)tid : in_cgroup ? events->task_set->cgroup_fd : -1;
	struct perf_event_attr attr = opened->attr;
	uint64_t id;

	if (!descriptors_spare(events))
		return EMFILE;
	if (opened->pace.period)
		attr.sample_period = timer_pace_period(&opened->pace);
	attr.enable_on_exec = tid && events->task_set->kind == TASKS_COMMAND && !events->started;

	/* An event of its own for the switches would make each wake-up slower. */
	if (task && task->wakes_reader && open_event_can_wake_reader(opened))
		attr.wakeup_events = attr.context_switch = 1;

	autoclose int leader = -1;
	autoclose int fd =
		open_with_leader(&attr, opened->part ? opened->part->leader : 0, pid, cpu->cpu,
				 in_cgroup ? PERF_FLAG_PID_CGROUP : 0, &leader);

	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->rings[opened->ring].fd) < 0 ||
	    ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0)
		return errno;

	int code = opened->is_filtered ? task_filter_attach(events->tasks->filter, fd) : 0;

	if (sees_outsiders && !opened->part->no_user_stack)
		code = waking_filter_set(events->tasks, events->task_set->cgroup, fd);
	if (opened->part && opened->event->allocations.is_set)
		code = heap_source_set_output(&events->heap, opened->event, cpu->cpu, fd);
	if (code)
		return code;
	descriptors_attach_program(events, opened, fd);
	if (opened->enabled)
		ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	events->descriptor_count += 1 + (leader >= 0);
	vec_push(&opened->descriptors, (struct descriptor){take_descriptor(&fd), cpu->cpu, tid, id,
							   take_descriptor(&leader)});
	open_events_set_id(events, id, opened);
	return 0;
}

/* A CPU that has gone offline is not an error. */
static int open_on_cpus(struct open_events *events, struct open_event *opened,
			const struct known_thread *task, int only_cpu)
{
	vec_each(cpu, &events->rings->cpus) {
		if ((only_cpu != ANY_CPU && cpu->cpu != only_cpu) ||
		    (opened->some_cpus && !cpus_have(&opened->cpus, cpu->cpu)))
			continue;

		int code = open_descriptor(events, opened, task, cpu);

		if (code && code != ENODEV)
			return code;
	}
	return 0;
}

int descriptors_open_on_task(struct open_events *events, struct open_event *opened,
			     struct known_thread *task, int only_cpu)
{
	if (!opened->per_task || opened->replaced_at ||
	    (!task->sampled && opened->ring != RING_TASKS) ||
	    (opened->part && opened->part->pid && opened->part->pid != task->pid))
		return 0;

	int code = open_on_cpus(events, opened, task, only_cpu);

	if (events->started || events->task_set->kind != TASKS_COMMAND) {
		task->attached_at = clock_now();
		task->has_own_events = true;
	}
	return code;
}

struct error *descriptors_open(struct open_events *events, struct open_event *opened, int only_cpu)
{
	int code = opened->per_task ? 0 : open_on_cpus(events, opened, NULL, only_cpu);

	if (code)
		return descriptors_explain(events, opened, -1, code);
	map_each(slot, &events->tasks->by_tid) {
		struct known_thread *task = slot->pointer;

		/* At any time, a task can exit or become non-dumpable. */
		code = descriptors_open_on_task(events, opened, task, only_cpu);
		if (code && code != ESRCH && !(is_refusal(code) && events->started))
			return descriptors_explain(events, opened, (int)task->tid, code);
	}
	opened->opened_at = clock_now();
	return NULL;
}

static void add_counts(const struct open_event *opened, int fd, struct event_counts *counts)
{
	uint64_t words[5];
	ssize_t size = read(fd, words, sizeof(words));
	struct reader reader = reader_over(words, size > 0 ? (size_t)size : 0);

	counts->value += reader_u64(&reader);
	counts->time_enabled += reader_u64(&reader);
	counts->time_running += reader_u64(&reader);
	if (opened->attr.read_format & PERF_FORMAT_ID)
		reader_u64(&reader);
	counts->lost += reader_u64(&reader);
}

struct event_counts descriptors_read(const struct open_event *opened)
{
	struct event_counts counts = opened->closed_counts;

	vec_each(descriptor, &opened->descriptors)
		if (descriptor->fd >= 0)
			add_counts(opened, descriptor->fd, &counts);
	return counts;
}

static void release(struct open_events *events, struct descriptor *descriptor)
{
	events->descriptor_count -= (descriptor->fd >= 0) + (descriptor->leader >= 0);
	close_descriptor(&descriptor->fd);
	close_descriptor(&descriptor->leader);
}

void descriptors_close(struct open_events *events, struct open_event *opened)
{
	/* A task that was forking when it was first disabled has an enabled copy. */
	if (opened->stays_open)
		descriptors_control(opened, PERF_EVENT_IOC_DISABLE);
	vec_each(descriptor, &opened->descriptors) {
		if (opened->stays_open && descriptor->fd >= 0)
			vec_push(&events->kept_descriptors, take_descriptor(&descriptor->fd));
		release(events, descriptor);
	}
	opened->closed_at = clock_now();
}

static void close_one(struct open_events *events, struct open_event *opened,
		      struct descriptor *descriptor)
{
	add_counts(opened, descriptor->fd, &opened->closed_counts);
	release(events, descriptor);
}

void descriptors_close_on_task(struct open_events *events, const struct known_thread *task)
{
	/* An inherited event must stay open for the task's children. */
	vec_each(each, &events->all) {
		if (!(*each)->per_task || (*each)->attr.inherit)
			continue;
		vec_each(descriptor, &(*each)->descriptors)
			if (descriptor->tid == task->tid && descriptor->fd >= 0)
				close_one(events, *each, descriptor);
	}
}

static void forget_closed(struct open_events *events, struct open_event *opened)
{
	size_t kept = 0;

	vec_each(descriptor, &opened->descriptors) {
		if (descriptor->fd < 0)
			open_events_set_id(events, descriptor->id, NULL);
		else
			opened->descriptors.items[kept++] = *descriptor;
	}
	opened->descriptors.count = kept;
}

bool descriptors_close_unused(struct open_events *events)
{
	bool took_wakeup = false;

	vec_each(each, &events->all) {
		if (!(*each)->per_task || (*each)->closed_at)
			continue;
		forget_closed(events, *each);
		vec_each(descriptor, &(*each)->descriptors) {
			struct pollfd state = {descriptor->fd, POLLIN};

			/* POLLHUP means that the task and all its descendants have exited. */
			if (thread_table_find(events->tasks, descriptor->tid) ||
			    poll(&state, 1, 0) <= 0)
				continue;
			took_wakeup |= state.revents & POLLIN;
			if (state.revents & POLLHUP)
				close_one(events, *each, descriptor);
		}
	}
	return took_wakeup;
}

void descriptors_control(const struct open_event *opened, unsigned long request)
{
	vec_each(descriptor, &opened->descriptors)
		ioctl(descriptor->fd, request, 0);
}
