#include "core/source/live/live.h"

#include <sys/resource.h>

#include "core/base/clock.h"
#include "core/base/privilege.h"
#include "core/source/event_set/teardown.h"
#include "core/source/live/attach.h"
#include "core/source/live/sampler.h"
#include "core/source/ring/ring_budget.h"

/* The ring size under the usual 8 MiB limit, on up to 200 CPUs. It allows 499 Hz. */
#define SMALLEST_USUAL_RING (512 * KIB)

/* Keeps a large machine's total sample rate near that of 16 CPUs, down to 99 Hz. */
static uint32_t default_frequency(const struct live *live)
{
	const struct task_set *task_set = &live->task_set;
	unsigned cpus = cpus_count(task_set->some_cpus ? &task_set->cpus : &live->online);
	uint32_t frequency = cpus <= 16	  ? DEFAULT_FREQUENCY
			     : cpus <= 32 ? 499
			     : cpus <= 64 ? 249
					  : 99;

	if (task_set->kind != TASKS_MACHINE || frequency == DEFAULT_FREQUENCY)
		return DEFAULT_FREQUENCY;
	if (!live->sampling->frequency && !live->sampling->period)
		notice_info(live->notices, "rate-lowered-for-cpus", frequency, cpus);
	return frequency;
}

static struct error *choose_events(struct live *live, const struct target *target)
{
	autovec id_list pids = {0};
	autovec thread_list found = {0};
	cleanup(thread_table_free) struct thread_table tasks = {0};

	if (live->task_set.kind == TASKS_NAMED || live->task_set.kind == TASKS_USER)
		task_set_scan(&live->task_set, &tasks, &found);

	/* A scan lists the threads of each process together. */
	vec_each(task, &found)
		if (!pids.count || vec_last(&pids) != (*task)->pid)
			vec_push(&pids, (*task)->pid);

	struct event_context context = {
		.sampling = live->sampling,
		.command = live->task_set.kind == TASKS_COMMAND ? target->command[0] : NULL,
		.pids = pids.items,
		.pid_count = pids.count,
		.default_frequency = default_frequency(live),
	};

	return event_set_create(&context, live->notices, &live->event_set);
}

static void fit_default_rate(struct live *live)
{
	size_t size = live->rings.sizes[RING_SAMPLES];
	uint32_t usual = event_set_default_frequency(live->event_set), frequency = usual;
	bool copy_varies =
		!live->sampling->copy_size && live->sampling->call_graph != CALL_GRAPH_FP;

	if (copy_varies)
		frequency = budget_frequency(&live->rings, live->event_set, usual);
	event_set_lower_default_frequency(live->event_set, frequency);
	if (size < SMALLEST_USUAL_RING && frequency < usual)
		notice_warning(live->notices, "small-rings-lower-rate", size / KIB, frequency,
			       privilege_fix(NEEDS_IPC_LOCK));
	else if (size < SMALLEST_USUAL_RING)
		notice_warning(live->notices, "small-rings", size / KIB,
			       privilege_fix(NEEDS_IPC_LOCK));
}

static struct error *open_rings(struct live *live)
{
	uint32_t fixed = live->sampling->copy_size;
	uint64_t copy = live->sampling->call_graph == CALL_GRAPH_FP ? KIB : fixed ?: FIRST_COPY;
	bool with_backup = false;

	vec_each(event, &live->event_set->events) {
		with_backup |= open_events_needs_backup(&live->events, *event);

		/* A smaller copy fits more of a burst only if the ring stays as large. */
		if ((*event)->allocations.is_set)
			copy = MAX(copy, FIRST_COPY);
	}
	TRY(rings_open(&live->online, budget_record_rate(live->event_set) * copy, with_backup,
		       &live->rings));
	live->rings.on_gap = dispatch_gap;
	fit_default_rate(live);
	copy_size_init(&live->copy_size, &live->events, fixed);
	return NULL;
}

struct error *live_open_new_events(struct live *live)
{
	size_t count = live->event_set->events.count;

	while (live->events_tried < count) {
		const struct event *event = live->event_set->events.items[live->events_tried++];
		struct error *error = open_events_add_event(&live->events, event,
							    (uint32_t)live->sampled_events.count);

		if (!error)
			vec_push(&live->sampled_events, event);
		else if (!live->sampled_events.count && live->events_tried == count)
			return error;
		else
			notice_warning(live->notices, "event-not-opened", event->name,
				       error->message);
		error_destroy(error);
	}
	return NULL;
}

static struct error *attach(struct live *live, const struct event_context *context)
{
	/* After the fork, so that a command keeps the original limits. */
	raise_limit(RLIMIT_NOFILE);
	raise_limit(RLIMIT_MEMLOCK);
	live->events.event_set = live->event_set;
	TRY(open_rings(live));
	TRY(proc_check_readable()); /* the rings may have taken the last descriptors */
	TRY(attach_to_tasks(&live->events));
	if (!live->tasks.sampled && live->task_set.kind == TASKS_NAMED)
		return error_new("%s has already exited", live->status.target);
	if (!live->tasks.sampled && live->task_set.kind == TASKS_USER)
		notice_info(live->notices, "user-has-no-process", live->status.target);
	if (live->sampling->capture)
		instant_reads_expect_string(&live->reads, context);
	live->dispatch.follow.timers.new_tasks = live->tasks.sampled;
	live->dispatch.cost.percent = -1;
	TRY(live_open_new_events(live));

	/* An interpreter's first allocations would fill the rings while BPF was being loaded. */
	if (live->events.heap.program && !live->sampling->no_scripts)
		instant_reads_start(&live->reads);
	return NULL;
}

static struct error *set_up(struct live *live, const struct target *target)
{
	struct kernel_features *features = &live->events.features;

	TRY(wakeup_open(&live->wakeup));
	TRY(proc_check_readable());
	cpus_online(&live->online);
	TRY(kernel_features_probe(cpus_next(&live->online, -1), live->notices, features));
	TRY(task_set_init(target, features->may_watch_machine, live->notices, &live->task_set));
	memcpy(live->status.target, text_sanitize(live->task_set.title),
	       sizeof(live->status.target));
	TRY(choose_events(live, target));

	/* As it is before the fork, when a command is known by its file. */
	struct event_context context = live->event_set->resolver->context;

	if (target->command)
		TRY(command_fork(target, live->event_set->resolver->fixed_addresses,
				 &live->command));
	if (live->task_set.kind == TASKS_COMMAND) {
		vec_push(&live->task_set.pids, (uint32_t)live->command.pid);
		event_set_follow_command(live->event_set, (uint32_t)live->command.pid);
	}
	return attach(live, &context);
}

static void send_identity(void *writer, const struct record *record, size_t size)
{
	queue_writer_send(writer, record, size);
}

struct error *live_create(const struct target *target, const struct sampling *sampling,
			  struct notices *notices, struct live **result)
{
	struct live *live = xnew(struct live);

	live->sampling = sampling;
	live->notices = notices;
	live->copy_size.sampler = &live->wakeup;
	pthread_mutex_init(&live->shared_lock, NULL);
	live->events = (struct open_events){&live->task_set,
					    &live->tasks,
					    &live->rings,
					    .notices = notices,
					    .call_graph = sampling->call_graph,
					    .clock = {&live->task_set, &live->events.features},
					    .oversampling = 1,
					    .by_id_lock = PTHREAD_MUTEX_INITIALIZER};
	live->blocked = (struct blocked_stacks){&live->tasks, &live->writer, notices, &live->reads};
	instant_reads_init(&live->reads, &live->events, &live->writer, &live->wakeup);
	live->dispatch.wakeups.is_in_namespace = !proc_has_machine_ids();
	live->dispatch.identities = (struct identity_watch){
		&live->rings,  &live->tasks, notices, identity_reader_create(&live->wakeup),
		send_identity, &live->writer};
	live->dispatch.reads = &live->reads;
	live->dispatch.follow = (struct task_follow){&live->events, &live->writer, &live->blocked};

	struct error *error = set_up(live, target);

	if (error)
		live_destroy(take(live));
	else
		live_publish_status(live, false);
	*result = live;
	return error;
}

void live_end_command(struct live *live, struct interrupt interrupt)
{
	size_t left = command_end(&live->command, interrupt);

	if (left)
		notice_warning(live->notices, "command-not-ended", left);
}

void live_end_command_unless_stopped(struct live *live)
{
	if (!live->stopping)
		live_end_command(live, (struct interrupt){0});
}

void live_destroy(struct live *live)
{
	if (!live)
		return;

	live_end_command(live, (struct interrupt){0});

	autoclose int delegate =
		event_set_delegate_teardown(live->event_set, heap_source_stop(&live->events.heap));

	identity_watch_free(&live->dispatch.identities);
	instant_reads_free(&live->reads);
	open_events_free(&live->events);
	rings_close(&live->rings);
	event_set_destroy(live->event_set);
	blocked_stacks_free(&live->blocked);
	buffer_free(&live->writer.held);
	target_cost_free(&live->dispatch.cost);
	wakeups_free(&live->dispatch.wakeups);
	task_follow_free(&live->dispatch.follow);
	task_filter_destroy(live->tasks.filter);
	thread_table_free(&live->tasks);
	task_set_free(&live->task_set);
	vec_each(list, &live->wanted_events)
		free(*list);
	vec_free(&live->wanted_events);
	vec_free(&live->sampled_events);
	vec_free(&live->silences);
	vec_free(&live->polled);
	wakeup_close(&live->wakeup);
	pthread_mutex_destroy(&live->shared_lock);
	buffer_free(&live->dispatch.labels);
	free(live);
}

void live_stop(struct live *live)
{
	live->stopping = true;
	wakeup_signal(&live->wakeup);
}

void live_get_status(struct live *live, struct live_status *status)
{
	HOLD(&live->shared_lock);
	*status = live->status;
}

struct live_scope live_scope(const struct live *live)
{
	const struct task_set *tasks = &live->task_set;
	bool is_machine = tasks->kind == TASKS_MACHINE && !tasks->cgroup;

	return (struct live_scope){is_machine || tasks->kind == TASKS_USER, !is_machine,
				   tasks->cgroup, tasks->some_cpus || tasks->tids.count};
}

struct copy_size *live_copy_size(struct live *live)
{
	return &live->copy_size;
}

void live_set_sample_delay(struct live *live, enum sample_delay delay)
{
	if (atomic_exchange(&live->sample_delay, delay) != delay)
		wakeup_signal(&live->wakeup);
}

void live_add_events(struct live *live, const char *events)
{
	pthread_mutex_lock(&live->shared_lock);
	vec_push(&live->wanted_events, xstrdup(events));
	pthread_mutex_unlock(&live->shared_lock);
	wakeup_signal(&live->wakeup);
}

struct instant_reads *live_instant_reads(struct live *live)
{
	return &live->reads;
}

char *live_explain_silence(struct live *live, const char *event_name)
{
	struct event_silence found = {0};

	live->last_silence_request = clock_now();
	pthread_mutex_lock(&live->shared_lock);
	vec_each(silence, &live->silences)
		if (same_text(silence->event->name, event_name))
			found = *silence;
	pthread_mutex_unlock(&live->shared_lock);
	return found.event ? event_explain_silence(&found) : xstrdup("it could not be opened");
}
