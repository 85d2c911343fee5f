#include "core/source/streams.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "core/base/clock.h"
#include "core/base/reader.h"

/* Left for the analyser and the screen: without descriptors there would be no names. */
#define SPARE_DESCRIPTORS 32

/* Scans of /proc, after which the tasks that are still unknown have fork records on their way. */
#define MOST_SCANS 4

/* A child inherits early in a fork and is announced at its end, up to this much later. */
#define LONGEST_FORK (50 * MILLISECOND)

/* How long two generations overlap, and how long new tasks are checked for the newer. */
#define OVERLAP (15 * MILLISECOND)
#define LONGEST_CHASE SECOND

#define ANY_CPU (-1)

static size_t descriptor_limit(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 1024;
}

static size_t descriptors_besides_events(const struct streams *streams)
{
	return SPARE_DESCRIPTORS + RING_KIND_COUNT * streams->rings->cpus.count;
}

/* Two generations of each stream must fit. */
static size_t descriptors_wanted(const struct streams *streams)
{
	size_t stream_count = 2, tasks = streams->machine_wide ? 1 : streams->tasks->by_tid.count;

	for (size_t i = 0; i < event_set_count(streams->events); i++)
		stream_count += 2 * event_set_at(streams->events, i)->parts.count;
	return descriptors_besides_events(streams) +
	       stream_count * tasks * streams->rings->cpus.count;
}

static struct error *explain(const struct streams *streams, const struct stream *stream, int pid,
			     int code)
{
	if (code == EMFILE)
		return error_new(
			"too few file descriptors for %zu threads on %zu CPUs: the limit is "
			"%zu; raise it with: ulimit -n %zu",
			streams->tasks->by_tid.count, streams->rings->cpus.count,
			descriptor_limit(),
			ALIGN_UP(MAX(descriptors_wanted(streams), descriptor_limit() + 1), 1024));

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

	if (streams->descriptor_count + descriptors_besides_events(streams) >= descriptor_limit())
		return EMFILE;
	attr.enable_on_exec = tid && streams->scope->kind == SCOPE_COMMAND && !streams->started;

	autoclose int fd =
		open_perf_event(&attr, pid, cpu->cpu, in_cgroup ? PERF_FLAG_PID_CGROUP : 0);

	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->rings[stream->ring].fd) < 0 ||
	    ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0)
		return errno;
	if (stream->event)
		event_set_opened(streams->events, stream->event, stream->part, fd);
	if (stream->enabled)
		ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	vec_push(&stream->descriptors,
		 (struct descriptor){take_descriptor(&fd), cpu->cpu, tid, id});
	map_put_pointer(&streams->by_id, id, stream);
	streams->descriptor_count++;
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

static int open_on_task(struct streams *streams, struct stream *stream, struct roster_task *task,
			int only_cpu)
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

static bool is_refusal(int code)
{
	return code == EACCES || code == EPERM;
}

static struct error *open_everywhere(struct streams *streams, struct stream *stream, int only_cpu)
{
	int code = stream->per_task ? 0 : open_on_cpus(streams, stream, 0, only_cpu);

	if (code)
		return explain(streams, stream, -1, code);
	map_each(slot, &streams->tasks->by_tid) {
		struct roster_task *task = slot->pointer;

		/* A task can exit at any time, or come to hold secrets that put it out of reach. */
		code = open_on_task(streams, stream, task, only_cpu);
		if (code && code != ESRCH && !(is_refusal(code) && streams->started))
			return explain(streams, stream, (int)task->tid, code);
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

struct stream_counts stream_read_counts(const struct stream *stream)
{
	struct stream_counts counts = {0};

	vec_each(descriptor, &stream->descriptors)
		if (descriptor->fd >= 0)
			add_counts(stream, descriptor->fd, &counts);
	return counts;
}

static void close_stream_descriptors(struct streams *streams, struct stream *stream)
{
	vec_each(descriptor, &stream->descriptors) {
		streams->descriptor_count -= descriptor->fd >= 0;
		close_descriptor(&descriptor->fd);
	}
	stream->closed_at = clock_now();
}

static void destroy_stream(struct streams *streams, struct stream *stream)
{
	close_stream_descriptors(streams, stream);
	vec_each(descriptor, &stream->descriptors)
		map_remove(&streams->by_id, descriptor->id);
	vec_free(&stream->descriptors);
	free(stream);
}

static void set_attr(const struct streams *streams, struct stream *stream,
		     struct perf_event_attr attr)
{
	const struct scope *scope = streams->scope;
	bool only_threads = scope->tids.count && !scope->pids.count;

	attr.inherit = stream->per_task &&
		       (!stream->part || stream->part->reach == REACH_INHERITED) &&
		       (!only_threads || stream->ring == RING_TASKS);
	attr.inherit_thread = attr.inherit && streams->features.inherits_threads &&
			      (!scope->descendants || only_threads);
	stream->attr = attr;
}

static struct stream *new_stream(struct streams *streams, enum ring_kind ring)
{
	struct stream stream = {
		.lineage = streams->lineages++,
		.ring = ring,
		.per_task = !streams->machine_wide,
		.enabled = streams->started,
		.slowdown = 1,
		.thinning = 1,
		.scale = 1,
	};

	return xmemdup(&stream, sizeof(stream));
}

/* Takes the stream, whether or not it opens. */
static struct error *install(struct streams *streams, struct stream *stream)
{
	struct error *error = open_everywhere(streams, stream, ANY_CPU);

	if (error)
		destroy_stream(streams, stream);
	else
		vec_push(&streams->all, stream);
	return error;
}

/* Removes the task unless all went well. An error says why, unless it has merely exited. */
static struct error *adopt(struct streams *streams, struct roster_task *task)
{
	vec_each(stream, &streams->all) {
		int code = open_on_task(streams, *stream, task, ANY_CPU);

		if (!code)
			continue;

		struct error *error =
			code == ESRCH ? NULL : explain(streams, *stream, (int)task->tid, code);

		if (is_refusal(code))
			map_put(&streams->scope->refused, task->pid, true);
		roster_remove(streams->tasks, task);
		return error;
	}
	return NULL;
}

void streams_adopt(struct streams *streams, task_list *found)
{
	size_t kept = 0;

	vec_each(task, found) {
		uint32_t tid = (*task)->tid;
		struct error *error = adopt(streams, *task);

		if (roster_find(streams->tasks, tid))
			found->items[kept++] = *task;
		if (error && is_refusal(error->code))
			error_destroy(error);
		else
			notice_error(streams->notices,
				     error_context(error, "a new process is left out"));
	}
	found->count = kept;
}

/* Some tasks may refuse, as long as others do not. The first refusal is kept, a named one's best.
 */
static struct error *adopt_first(struct streams *streams, const task_list *found,
				 struct error **refusal)
{
	vec_each(task, found) {
		bool named = scope_names(streams->scope, *task);
		struct error *error = adopt(streams, *task);

		if (error && !is_refusal(error->code))
			return error;
		*refusal = named ? error_first(error, *refusal) : error_first(*refusal, error);
	}
	return NULL;
}

/* `found` is the first scan. A task born before its parent was attached shows in a later one. */
static struct error *attach_until_settled(struct streams *streams, task_list *found)
{
	struct error *error = NULL, *refusal = NULL;

	for (int scan = 1; found->count && !error; scan++) {
		error = adopt_first(streams, found, &refusal);
		found->count = 0;
		if (scan < MOST_SCANS && streams->scope->kind != SCOPE_COMMAND)
			scope_scan(streams->scope, streams->tasks, found);
	}
	if (error || !streams->tasks->sampled)
		return error_first(error, refusal);
	if (refusal)
		notice(streams->notices, "%zu of the processes may not be sampled: %s",
		       streams->scope->refused.count, refusal->message);
	error_destroy(refusal);
	return NULL;
}

struct error *streams_track(struct streams *streams)
{
	const struct scope *scope = streams->scope;
	autovec task_list found = {0};

	streams->machine_wide = scope->kind == SCOPE_MACHINE;
	if (scope->kind == SCOPE_COMMAND)
		vec_push(&found, roster_add(streams->tasks, scope->pids.items[0],
					    scope->pids.items[0], true));
	else if (!streams->machine_wide)
		scope_scan(streams->scope, streams->tasks, &found);
	if (found.count > 1 && streams->features.may_watch_machine &&
	    descriptors_wanted(streams) > descriptor_limit()) {
		notice(streams->notices,
		       "too few file descriptors for %zu threads (ulimit -n is %zu): sampling "
		       "every "
		       "CPU, and keeping only the target's samples",
		       found.count, descriptor_limit());
		streams->machine_wide = true;
	}

	struct stream *tracker = new_stream(streams, RING_TASKS);

	set_attr(streams, tracker, attr_of_tracker(&streams->features));
	tracker->enabled = scope->kind != SCOPE_COMMAND;
	if (streams->machine_wide) {
		TRY(install(streams, tracker));
		scope_scan(streams->scope, streams->tasks, &found);
		return NULL;
	}
	vec_push(&streams->all, tracker);
	TRY(attach_until_settled(streams, &found));
	tracker->opened_at = clock_now();
	return NULL;
}

static void limit_cpus(const struct scope *scope, struct stream *stream)
{
	/* A wait that starts on one CPU may end on any other. */
	bool by_scope = scope->some_cpus && stream->part->kind != PART_SWITCHES;
	bool by_part = stream->part->cpus && cpus_parse(stream->part->cpus, &stream->cpus);

	stream->some_cpus = by_scope || by_part;
	for (size_t i = 0; by_scope && i < ARRAY_SIZE(stream->cpus.words); i++)
		stream->cpus.words[i] =
			scope->cpus.words[i] & (by_part ? stream->cpus.words[i] : UINT64_MAX);
}

static struct error *open_part(struct streams *streams, const struct event *event, uint32_t number,
			       const struct event_part *part, enum call_graph call_graph)
{
	struct stream *stream = new_stream(streams, RING_SAMPLES);

	stream->event = event;
	stream->event_number = number;
	stream->part = part;
	stream->per_task = part->reach != REACH_MACHINE && (stream->per_task || part->pid);
	limit_cpus(streams->scope, stream);
	set_attr(streams, stream,
		 attr_of_part(part, call_graph, streams->copy_size, &streams->features));
	return install(streams, stream);
}

static struct error *open_switches(struct streams *streams)
{
	if (streams->has_switches)
		return NULL;
	if (streams->scope->some_cpus)
		notice(streams->notices, "waits are taken from every CPU, whatever -C says");

	struct stream *stream = new_stream(streams, RING_SAMPLES);

	set_attr(streams, stream, attr_of_switches(&streams->features));
	TRY(error_context(install(streams, stream), "cannot follow context switches"));
	streams->has_switches = true;
	return NULL;
}

static struct error *add_part(struct streams *streams, const struct event *event, uint32_t number,
			      const struct event_part *part)
{
	if (part->kind == PART_SWITCHES) {
		TRY(open_switches(streams));
		if (part->attr.exclude_kernel)
			return NULL;
	}

	struct error *error = open_part(streams, event, number, part, streams->call_graph);

	if (!error || streams->call_graph != CALL_GRAPH_LBR)
		return error;
	error_destroy(error);
	TRY(open_part(streams, event, number, part, CALL_GRAPH_AUTO));
	notice(streams->notices,
	       "%s has no LBR call stacks here (they need -e cycles on an Intel CPU): its stacks "
	       "are unwound instead",
	       event->name);
	return NULL;
}

struct error *streams_add_event(struct streams *streams, const struct event *event, uint32_t number)
{
	size_t count = streams->all.count;
	bool had_switches = streams->has_switches;
	struct error *error = NULL;

	vec_each(part, &event->parts)
		if (!error)
			error = add_part(streams, event, number, part);
	while (error && streams->all.count > count) {
		destroy_stream(streams, streams->all.items[--streams->all.count]);
		streams->has_switches = had_switches;
	}
	return error;
}

static void control(const struct stream *stream, unsigned long request)
{
	vec_each(descriptor, &stream->descriptors)
		ioctl(descriptor->fd, request, 0);
}

void streams_start(struct streams *streams)
{
	bool at_exec = streams->scope->kind == SCOPE_COMMAND;

	streams->started = true;
	vec_each(stream, &streams->all) {
		if (!(*stream)->enabled && !(at_exec && (*stream)->per_task))
			control(*stream, PERF_EVENT_IOC_ENABLE);
		(*stream)->enabled = true;
	}
}

void streams_stop(struct streams *streams)
{
	/* The tracker goes last, so that every sample has its mappings. */
	for (size_t i = streams->all.count; i-- > 0;)
		control(streams->all.items[i], PERF_EVENT_IOC_DISABLE);
}

void streams_free(struct streams *streams)
{
	vec_each(stream, &streams->all)
		destroy_stream(streams, *stream);
	vec_free(&streams->all);
	map_free(&streams->by_id);
	map_free(&streams->machine_claims);
}

void streams_task_born(struct streams *streams, const struct roster_task *parent,
		       struct roster_task *child, uint64_t time)
{
	bool raced = parent->attached_at && time < parent->attached_at + LONGEST_FORK;

	child->attached_at = MAX(child->attached_at, parent->attached_at);
	vec_each(each, &streams->all) {
		struct stream *stream = *each;
		bool missed = raced && time < stream->opened_at + LONGEST_CHASE;
		int code = missed || (stream->part && stream->part->reach == REACH_EACH_TASK)
				   ? open_on_task(streams, stream, child, ANY_CPU)
				   : 0;

		if (code && code != ESRCH)
			notice(streams->notices, "some new tasks may be missed: %s%s",
			       strerror(code), code == EMFILE ? "; raise ulimit -n" : "");
	}
}

void streams_task_exited(struct streams *streams, const struct roster_task *task)
{
	/* An inherited event must outlive its task, for the sake of the heirs. */
	vec_each(each, &streams->all) {
		struct stream *stream = *each;

		if (!stream->per_task || stream->attr.inherit)
			continue;
		for (size_t i = stream->descriptors.count; i-- > 0;) {
			struct descriptor *descriptor = &stream->descriptors.items[i];

			if (descriptor->tid != task->tid || descriptor->fd < 0)
				continue;
			map_remove(&streams->by_id, descriptor->id);
			close(descriptor->fd);
			streams->descriptor_count--;
			*descriptor = stream->descriptors.items[--stream->descriptors.count];
		}
	}
}

void streams_cpu_online(struct streams *streams, int cpu, bool is_new)
{
	vec_each(stream, &streams->all)
		if (!(*stream)->replaced_at && (is_new || !(*stream)->per_task))
			notice_error(streams->notices, open_everywhere(streams, *stream, cpu));
}

/* Probes take the kernel long to remove, watchpoints are few, and paired samples must all come. */
bool stream_is_replaceable(const struct stream *stream)
{
	return stream->event && !stream->replaced_at && stream->part->reach == REACH_INHERITED &&
	       !stream->part->pid && stream->attr.type != PERF_TYPE_BREAKPOINT &&
	       stream->event->role != ROLE_CALL_TIME;
}

struct error *streams_replace(struct streams *streams, struct stream *stream, uint32_t slowdown)
{
	struct stream *next = xmemdup(stream, sizeof(*stream));

	memset(&next->descriptors, 0, sizeof(next->descriptors));
	next->last_counts = (struct stream_counts){0};
	next->samples = 0;
	next->slowdown = slowdown;
	next->attr.sample_period = stream->part->attr.sample_period;
	next->thinning = attr_slow_down(&next->attr, slowdown);
	if (next->attr.sample_stack_user)
		next->attr.sample_stack_user = streams->copy_size;
	TRY(install(streams, next));
	stream->replaced_at = clock_now();
	return NULL;
}

bool streams_retire(struct streams *streams, uint64_t drained_to)
{
	bool retiring = false;
	size_t kept = 0;

	vec_each(each, &streams->all) {
		struct stream *stream = *each;

		if (stream->closed_at && stream->closed_at < drained_to) {
			destroy_stream(streams, stream);
			continue;
		}
		if (stream->replaced_at && stream->replaced_at + OVERLAP < drained_to) {
			streams->closed_lost += stream_read_counts(stream).lost;
			close_stream_descriptors(streams, stream);
		}
		retiring |= stream->replaced_at != 0;
		streams->all.items[kept++] = stream;
	}
	streams->all.count = kept;
	return retiring;
}

bool streams_admit(struct streams *streams, const struct stream *stream, struct roster_task *task,
		   uint64_t id, const struct record *record)
{
	struct map *claims = stream->per_task && task ? &task->claims : &streams->machine_claims;
	uint64_t key = (uint64_t)stream->lineage << 32 | (uint32_t)record->cpu;
	uint64_t claimed = map_get(claims, key);

	if (likely(id == claimed) || (stream->per_task && !task))
		return true;
	if (id < claimed)
		return false;
	map_put(claims, key, id);

	/* A first sample that stands for a stretch which the older event covered only marks its
	 * end. */
	const struct stream *older = map_get_pointer(&streams->by_id, claimed);

	return !older || (older->closed_at && older->closed_at < record->time) ||
	       (!stream->attr.freq && stream->attr.sample_period == 1);
}

void streams_rescale(struct streams *streams)
{
	vec_each(each, &streams->all) {
		struct stream *stream = *each;

		if (!stream->part || !stream->part->may_multiplex || stream->replaced_at ||
		    (stream->per_task && stream->some_cpus))
			continue;

		struct stream_counts counts = stream_read_counts(stream);
		double enabled = (double)(counts.time_enabled - stream->last_counts.time_enabled);
		double running = (double)(counts.time_running - stream->last_counts.time_running);

		/* A task's event for one CPU counts as enabled while the task runs on any. */
		if (stream->per_task)
			enabled /= (double)streams->rings->cpus.count;
		stream->last_counts = counts;
		if (running > 0)
			stream->scale = enabled > 1.02 * running ? enabled / running : 1;
		if (stream->scale > 1)
			notice(streams->notices,
			       "%s shares the CPU's counters with other events: its counts are "
			       "scaled estimates",
			       stream->event->name);
	}
}
