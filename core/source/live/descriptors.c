#include "core/source/live/descriptors.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "core/base/clock.h"
#include "core/base/reader.h"

/* Left for the analyser and the screen: without descriptors there would be no names. */
#define SPARE_DESCRIPTORS 32

size_t descriptors_limit(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 1024;
}

static size_t descriptors_besides_events(const struct streams *streams)
{
	return SPARE_DESCRIPTORS + RING_KIND_COUNT * streams->rings->cpus.count;
}

size_t descriptors_wanted(const struct streams *streams)
{
	size_t stream_count = 2, tasks = streams->machine_wide ? 1 : streams->tasks->by_tid.count;

	for (size_t i = 0; i < event_set_count(streams->events); i++)
		stream_count += 2 * event_set_at(streams->events, i)->parts.count;
	return descriptors_besides_events(streams) +
	       stream_count * tasks * streams->rings->cpus.count;
}

struct error *descriptors_explain(const struct streams *streams, const struct stream *stream,
				  int pid, int code)
{
	if (code == EMFILE)
		return error_new(
			"too few file descriptors for %zu threads on %zu CPUs: the limit is "
			"%zu; raise it with: ulimit -n %zu",
			streams->tasks->by_tid.count, streams->rings->cpus.count,
			descriptors_limit(),
			ALIGN_UP(MAX(descriptors_wanted(streams), descriptors_limit() + 1), 1024));

	struct error *error = event_open_error(stream->event ?: event_set_at(streams->events, 0),
					       &stream->attr, pid, code);

	error->code = code;
	return error;
}

/* Gives 0 or an errno. */
static int open_descriptor(struct streams *streams, struct stream *stream, uint32_t tid,
			   const struct cpu_rings *cpu)
{
	bool in_cgroup = !tid && streams->scope->cgroup && stream->ring == RING_SAMPLES;
	int pid = tid ? (int)tid : in_cgroup ? streams->scope->cgroup_fd : -1;
	struct perf_event_attr attr = stream->attr;
	uint64_t id;

	if (streams->descriptor_count + descriptors_besides_events(streams) >= descriptors_limit())
		return EMFILE;
	attr.enable_on_exec = tid && streams->scope->kind == SCOPE_COMMAND && !streams->started;

	autoclose int leader = -1;
	autoclose int fd =
		open_with_leader(&attr, stream->part ? stream->part->leader : 0, pid, cpu->cpu,
				 in_cgroup ? PERF_FLAG_PID_CGROUP : 0, &leader);

	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->rings[stream->ring].fd) < 0 ||
	    ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0)
		return errno;
	if (stream->event)
		event_set_opened(streams->events, stream->event, stream->part, fd);
	if (stream->enabled)
		ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	streams->descriptor_count += 1 + (leader >= 0);
	vec_push(&stream->descriptors, (struct descriptor){take_descriptor(&fd), cpu->cpu, tid, id,
							   take_descriptor(&leader)});
	map_put_pointer(&streams->by_id, id, stream);
	return 0;
}

/* A task that has exited and a CPU that has gone offline are no failures. */
static int open_on_cpus(struct streams *streams, struct stream *stream, uint32_t tid, int only_cpu)
{
	vec_each(cpu, &streams->rings->cpus) {
		if ((only_cpu != ANY_CPU && cpu->cpu != only_cpu) ||
		    (stream->some_cpus && !cpus_have(&stream->cpus, cpu->cpu)))
			continue;

		int code = open_descriptor(streams, stream, tid, cpu);

		if (code && code != ENODEV)
			return code;
	}
	return 0;
}

int descriptors_open_on_task(struct streams *streams, struct stream *stream,
			     struct roster_task *task, int only_cpu)
{
	if (!stream->per_task || stream->replaced_at ||
	    (!task->sampled && stream->ring != RING_TASKS) ||
	    (stream->part && stream->part->pid && stream->part->pid != task->pid))
		return 0;

	int code = open_on_cpus(streams, stream, task->tid, only_cpu);

	if (streams->started || streams->scope->kind != SCOPE_COMMAND)
		task->attached_at = clock_now();
	return code;
}

struct error *descriptors_open(struct streams *streams, struct stream *stream, int only_cpu)
{
	int code = stream->per_task ? 0 : open_on_cpus(streams, stream, 0, only_cpu);

	if (code)
		return descriptors_explain(streams, stream, -1, code);
	map_each(slot, &streams->tasks->by_tid) {
		struct roster_task *task = slot->pointer;

		/* A task can exit at any time, or come to hold secrets that put it out of reach. */
		code = descriptors_open_on_task(streams, stream, task, only_cpu);
		if (code && code != ESRCH && !(is_refusal(code) && streams->started))
			return descriptors_explain(streams, stream, (int)task->tid, code);
	}
	stream->opened_at = clock_now();
	return NULL;
}

static void add_counts(const struct stream *stream, int fd, struct stream_counts *counts)
{
	uint64_t words[5];
	ssize_t size = read(fd, words, sizeof(words));
	struct reader reader = reader_over(words, size > 0 ? (size_t)size : 0);

	counts->value += reader_u64(&reader);
	counts->time_enabled += reader_u64(&reader);
	counts->time_running += reader_u64(&reader);
	if (stream->attr.read_format & PERF_FORMAT_ID)
		reader_u64(&reader);
	counts->lost += reader_u64(&reader);
}

struct stream_counts descriptors_read(const struct stream *stream)
{
	struct stream_counts counts = stream->closed_counts;

	vec_each(descriptor, &stream->descriptors)
		if (descriptor->fd >= 0)
			add_counts(stream, descriptor->fd, &counts);
	return counts;
}

static void release(struct streams *streams, struct descriptor *descriptor)
{
	streams->descriptor_count -= (descriptor->fd >= 0) + (descriptor->leader >= 0);
	close_descriptor(&descriptor->fd);
	close_descriptor(&descriptor->leader);
}

void descriptors_close(struct streams *streams, struct stream *stream)
{
	vec_each(descriptor, &stream->descriptors)
		release(streams, descriptor);
	stream->closed_at = clock_now();
}

static void close_one(struct streams *streams, struct stream *stream, struct descriptor *descriptor)
{
	add_counts(stream, descriptor->fd, &stream->closed_counts);
	release(streams, descriptor);
}

void descriptors_close_on_task(struct streams *streams, const struct roster_task *task)
{
	/* An inherited event must outlive its task, for the sake of the heirs. */
	vec_each(each, &streams->all) {
		if (!(*each)->per_task || (*each)->attr.inherit)
			continue;
		vec_each(descriptor, &(*each)->descriptors)
			if (descriptor->tid == task->tid && descriptor->fd >= 0)
				close_one(streams, *each, descriptor);
	}
}

static void forget_closed(struct streams *streams, struct stream *stream)
{
	size_t kept = 0;

	vec_each(descriptor, &stream->descriptors) {
		if (descriptor->fd < 0)
			map_remove(&streams->by_id, descriptor->id);
		else
			stream->descriptors.items[kept++] = *descriptor;
	}
	stream->descriptors.count = kept;
}

bool descriptors_close_orphans(struct streams *streams)
{
	bool took_wakeup = false;

	vec_each(each, &streams->all) {
		if (!(*each)->per_task || (*each)->closed_at)
			continue;
		forget_closed(streams, *each);
		vec_each(descriptor, &(*each)->descriptors) {
			struct pollfd state = {descriptor->fd, POLLIN};

			/* The kernel hangs up once the task and all of its heirs have exited. */
			if (roster_find(streams->tasks, descriptor->tid) || poll(&state, 1, 0) <= 0)
				continue;
			took_wakeup |= state.revents & POLLIN;
			if (state.revents & POLLHUP)
				close_one(streams, *each, descriptor);
		}
	}
	return took_wakeup;
}

void descriptors_control(const struct stream *stream, unsigned long request)
{
	vec_each(descriptor, &stream->descriptors)
		ioctl(descriptor->fd, request, 0);
}
