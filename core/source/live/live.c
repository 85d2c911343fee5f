#include "core/source/live/live.h"

#include <sys/resource.h>

#include "core/base/privilege.h"
#include "core/source/event_set/teardown.h"
#include "core/source/live/attach.h"
#include "core/source/live/descriptors.h"
#include "core/source/live/ring_budget.h"
#include "core/source/live/sampler.h"

#define USUAL_FREQUENCY 999

/* What the usual limit of 8 MiB gives on up to 200 CPUs. The default rate is then 499 Hz. */
#define SMALLEST_USUAL_RING (512 * KIB)

/* A large machine gives no more samples in all than one of 16 CPUs does, down to 99 Hz. */
static uint32_t default_frequency(const struct live *live)
{
	const struct task_set *task_set = &live->task_set;
	unsigned cpus = cpus_count(task_set->some_cpus ? &task_set->cpus : &live->online);
	uint32_t frequency = cpus <= 16	  ? USUAL_FREQUENCY
			     : cpus <= 32 ? 499
			     : cpus <= 64 ? 249
					  : 99;

	if (task_set->kind != TASKS_MACHINE || frequency == USUAL_FREQUENCY)
		return USUAL_FREQUENCY;
	if (!live->sampling->frequency && !live->sampling->period)
		old_notice(live->notices,
			   "sampling at %u Hz, as there are %u CPUs; -F sets the rate", frequency,
			   cpus);
	return frequency;
}

static struct error *choose_events(struct live *live, const struct target *target)
{
	autovec id_list pids = {0};
	autovec thread_list found = {0};
	cleanup(thread_table_free) struct thread_table tasks = {0};
	cleanup(map_free) struct map seen = {0};

	if (live->task_set.kind == TASKS_NAMED || live->task_set.kind == TASKS_USER)
		task_set_scan(&live->task_set, &tasks, &found);
	vec_each(task, &found) {
		if (!map_get(&seen, (*task)->pid))
			vec_push(&pids, (*task)->pid);
		map_put(&seen, (*task)->pid, true);
	}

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
	if (size >= SMALLEST_USUAL_RING)
		return;

	autofree char *cost = frequency < usual ? xasprintf("the default rate is %u Hz", frequency)
						: xstrdup("samples may be lost");

	old_notice(
		live->notices,
		"locked memory allows only %zu KiB of buffer for each CPU, so %s: raise ulimit -l, "
		"or %s",
		size / KIB, cost, privilege_fix(NEEDS_IPC_LOCK));
}

static struct error *open_rings(struct live *live)
{
	uint64_t fixed = live->sampling->copy_size;
	uint64_t copy = live->sampling->call_graph == CALL_GRAPH_FP ? KIB : fixed ?: FIRST_COPY;

	TRY(rings_open(&live->online, budget_record_rate(live->event_set) * copy, &live->rings));
	fit_default_rate(live);

	uint32_t largest = budget_largest_copy(&live->rings, live->event_set);

	live->control.rate = budget_record_rate(live->event_set);
	live->control.largest_copy = fixed ? 0 : MIN(largest, LARGEST_COPY);
	live->events.copy_size = (uint32_t)(fixed ? MIN(ALIGN_UP(fixed, 8), LARGEST_COPY)
						  : MIN(largest, FIRST_COPY));
	return NULL;
}

struct error *live_open_new_events(struct live *live)
{
	size_t count = event_set_count(live->event_set);

	while (live->events_tried < count) {
		const struct event *event = event_set_at(live->event_set, live->events_tried++);
		struct error *error = open_events_add_event(&live->events, event,
							    (uint32_t)live->sampled_events.count);

		if (!error)
			vec_push(&live->sampled_events, event);
		else if (!live->sampled_events.count && live->events_tried == count)
			return error;
		old_notice_error(live->notices,
				 error_context(error, "%s is left out", event->name));
	}
	return NULL;
}

static struct error *attach(struct live *live)
{
	/* Only now, so that a command keeps the limits that we were given. */
	raise_limit(RLIMIT_NOFILE);
	raise_limit(RLIMIT_MEMLOCK);
	live->events.event_set = live->event_set;
	TRY(open_rings(live));
	TRY(proc_check_readable()); /* the rings may have taken the last descriptors */
	TRY(attach_to_tasks(&live->events));
	if (!live->tasks.sampled && live->task_set.kind == TASKS_NAMED)
		return error_new("%s has already exited", live->status.target);
	if (!live->tasks.sampled && live->task_set.kind == TASKS_USER)
		old_notice(live->notices, "%s has no process yet", live->status.target);
	return live_open_new_events(live);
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
	if (target->command)
		TRY(command_fork(target, event_set_needs_fixed_addresses(live->event_set),
				 &live->command));
	if (live->task_set.kind == TASKS_COMMAND) {
		vec_push(&live->task_set.pids, (uint32_t)live->command.pid);
		event_set_follow_command(live->event_set, (uint32_t)live->command.pid);
	}
	return attach(live);
}

void live_publish_status(struct live *live, bool targets_exited)
{
	HOLD(&live->shared_lock);
	live->status.targets_exited = targets_exited;
	live->status.command_ended = live->command.ended;
	live->status.command_status = live->command.status;
	live->status.ring_was_full = live->rings.ever_overflowed;
	live->status.copy_size = live->events.copy_size;
	live->status.slowdown = rate_control_slowdown(&live->events);
}

struct error *live_create(const struct target *target, const struct sampling *sampling,
			  struct notices *notices, struct live **result)
{
	struct live *live = xnew(struct live);

	live->sampling = sampling;
	live->notices = notices;
	pthread_mutex_init(&live->lock, NULL);
	pthread_mutex_init(&live->shared_lock, NULL);
	live->events = (struct open_events){&live->task_set, &live->tasks, &live->rings,
					    .notices = notices, .call_graph = sampling->call_graph};
	live->waits = (struct blocked_stacks){&live->tasks, &live->writer, notices};
	live->dispatch.follow = (struct task_follow){&live->events, &live->writer, &live->waits};

	struct error *error = set_up(live, target);

	if (error)
		live_destroy(take(live));
	else
		live_publish_status(live, false);
	*result = live;
	return error;
}

void live_destroy(struct live *live)
{
	if (!live)
		return;

	autoclose int delegate =
		live->event_set ? event_set_delegate_teardown(live->event_set) : -1;

	open_events_free(&live->events);
	command_end(&live->command);
	rings_close(&live->rings);
	if (live->event_set)
		event_set_destroy(live->event_set);
	blocked_stacks_free(&live->waits);
	queue_writer_free(&live->writer);
	thread_table_free(&live->tasks);
	task_set_free(&live->task_set);
	vec_each(list, &live->wanted_events)
		free(*list);
	vec_free(&live->wanted_events);
	vec_free(&live->sampled_events);
	vec_free(&live->polled);
	wakeup_close(&live->wakeup);
	pthread_mutex_destroy(&live->lock);
	pthread_mutex_destroy(&live->shared_lock);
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

void live_want_copy(struct live *live, uint32_t bytes)
{
	if (atomic_exchange(&live->wanted_copy, bytes) < bytes)
		wakeup_signal(&live->wakeup);
}

void live_want_fresh_samples(struct live *live)
{
	if (!atomic_exchange(&live->wants_fresh_samples, true))
		wakeup_signal(&live->wakeup);
}

void live_add_events(struct live *live, const char *events)
{
	HOLD(&live->shared_lock);
	vec_push(&live->wanted_events, xstrdup(events));
	wakeup_signal(&live->wakeup);
}

struct string_probe *live_capture_probe(struct live *live)
{
	return event_set_capture_probe(live->event_set);
}

char *live_explain_silence(struct live *live, const char *event_name)
{
	struct event_silence silence = {0};
	const struct event *found = NULL;

	HOLD(&live->lock);
	vec_each(event, &live->sampled_events)
		if (same_text((*event)->name, event_name))
			found = *event;
	if (!found)
		return xstrdup("it could not be opened");
	if (live->dispatch.follow.lost_to_set_id)
		return xstrdup(
			"the kernel stopped it when the target ran a set-ID or unreadable program");
	if (live->dispatch.follow.reported_short_tasks && found->unit == UNIT_CPU_TIME)
		return xstrdup("no task ran for as long as the timer's period");
	vec_each(opened, &live->events.all) {
		/* The tracker has been there all along, and runs whenever the target does. */
		if (opened == live->events.all.items)
			silence.target_time = descriptors_read(*opened).time_running;
		else if ((*opened)->event == found)
			silence.count += descriptors_read(*opened).value;
	}
	return event_explain_silence(found, &silence);
}
