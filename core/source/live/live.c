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
	const struct scope *scope = &live->scope;
	unsigned cpus = cpus_count(scope->some_cpus ? &scope->cpus : &live->online);
	uint32_t frequency = cpus <= 16	  ? USUAL_FREQUENCY
			     : cpus <= 32 ? 499
			     : cpus <= 64 ? 249
					  : 99;

	if (scope->kind != SCOPE_MACHINE || frequency == USUAL_FREQUENCY)
		return USUAL_FREQUENCY;
	if (!live->sampling->frequency && !live->sampling->period)
		notice(live->notices, "sampling at %u Hz, as there are %u CPUs; -F sets the rate",
		       frequency, cpus);
	return frequency;
}

static struct error *choose_events(struct live *live, const struct target *target)
{
	autovec id_list pids = {0};
	autovec task_list found = {0};
	cleanup(roster_free) struct roster tasks = {0};
	cleanup(map_free) struct map seen = {0};

	if (live->scope.kind == SCOPE_NAMED || live->scope.kind == SCOPE_USER)
		scope_scan(&live->scope, &tasks, &found);
	vec_each(task, &found) {
		if (!map_get(&seen, (*task)->pid))
			vec_push(&pids, (*task)->pid);
		map_put(&seen, (*task)->pid, true);
	}

	struct event_context context = {
		.sampling = live->sampling,
		.command = live->scope.kind == SCOPE_COMMAND ? target->command[0] : NULL,
		.pids = pids.items,
		.pid_count = pids.count,
		.default_frequency = default_frequency(live),
	};

	return event_set_create(&context, live->notices, &live->events);
}

static void fit_default_rate(struct live *live)
{
	size_t size = live->rings.sizes[RING_SAMPLES];
	uint32_t usual = event_set_default_frequency(live->events), frequency = usual;
	bool copy_varies =
		!live->sampling->copy_size && live->sampling->call_graph != CALL_GRAPH_FP;

	if (copy_varies)
		frequency = budget_frequency(&live->rings, live->events, usual);
	event_set_lower_default_frequency(live->events, frequency);
	if (size >= SMALLEST_USUAL_RING)
		return;

	autofree char *cost = frequency < usual ? xasprintf("the default rate is %u Hz", frequency)
						: xstrdup("samples may be lost");

	notice(live->notices,
	       "locked memory allows only %zu KiB of buffer for each CPU, so %s: raise ulimit -l, "
	       "or %s",
	       size / KIB, cost, privilege_fix(NEEDS_IPC_LOCK));
}

static struct error *open_rings(struct live *live)
{
	uint64_t fixed = live->sampling->copy_size;
	uint64_t copy = live->sampling->call_graph == CALL_GRAPH_FP ? KIB : fixed ?: FIRST_COPY;

	TRY(rings_open(&live->online, budget_record_rate(live->events) * copy, &live->rings));
	fit_default_rate(live);

	uint32_t largest = budget_largest_copy(&live->rings, live->events);

	live->pace.rate = budget_record_rate(live->events);
	live->pace.largest_copy = fixed ? 0 : MIN(largest, LARGEST_COPY);
	live->streams.copy_size = (uint32_t)(fixed ? MIN(ALIGN_UP(fixed, 8), LARGEST_COPY)
						   : MIN(largest, FIRST_COPY));
	return NULL;
}

struct error *live_open_new_events(struct live *live)
{
	size_t count = event_set_count(live->events);

	while (live->events_tried < count) {
		const struct event *event = event_set_at(live->events, live->events_tried++);
		struct error *error =
			streams_add_event(&live->streams, event, (uint32_t)live->opened.count);

		if (!error)
			vec_push(&live->opened, event);
		else if (!live->opened.count && live->events_tried == count)
			return error;
		notice_error(live->notices, error_context(error, "%s is left out", event->name));
	}
	return NULL;
}

static struct error *attach(struct live *live)
{
	/* Only now, so that a command keeps the limits that we were given. */
	raise_limit(RLIMIT_NOFILE);
	raise_limit(RLIMIT_MEMLOCK);
	live->streams.events = live->events;
	TRY(open_rings(live));
	TRY(proc_check_readable()); /* the rings may have taken the last descriptors */
	TRY(attach_to_scope(&live->streams));
	if (!live->tasks.sampled && live->scope.kind == SCOPE_NAMED)
		return error_new("%s has already exited", live->status.target);
	if (!live->tasks.sampled && live->scope.kind == SCOPE_USER)
		notice(live->notices, "%s has no process yet", live->status.target);
	return live_open_new_events(live);
}

static struct error *set_up(struct live *live, const struct target *target)
{
	struct kernel_features *features = &live->streams.features;

	TRY(bell_open(&live->bell));
	TRY(proc_check_readable());
	cpus_online(&live->online);
	TRY(kernel_features_probe(cpus_next(&live->online, -1), live->notices, features));
	TRY(scope_init(target, features->may_watch_machine, live->notices, &live->scope));
	memcpy(live->status.target, text_sanitize(live->scope.title), sizeof(live->status.target));
	TRY(choose_events(live, target));
	if (target->command)
		TRY(command_fork(target, event_set_needs_fixed_addresses(live->events),
				 &live->command));
	if (live->scope.kind == SCOPE_COMMAND) {
		vec_push(&live->scope.pids, (uint32_t)live->command.pid);
		event_set_follow_command(live->events, (uint32_t)live->command.pid);
	}
	return attach(live);
}

void live_publish_status(struct live *live, bool targets_exited)
{
	HOLD(&live->mail_lock);
	live->status.targets_exited = targets_exited;
	live->status.command_ended = live->command.ended;
	live->status.command_status = live->command.status;
	live->status.ring_was_full = live->rings.ever_overflowed;
	live->status.copy_size = live->streams.copy_size;
	live->status.slowdown = pace_slowdown(&live->streams);
}

struct error *live_create(const struct target *target, const struct sampling *sampling,
			  struct notices *notices, struct live **result)
{
	struct live *live = xnew(struct live);

	live->sampling = sampling;
	live->notices = notices;
	pthread_mutex_init(&live->lock, NULL);
	pthread_mutex_init(&live->mail_lock, NULL);
	live->streams = (struct streams){&live->scope, &live->tasks, &live->rings,
					 .notices = notices, .call_graph = sampling->call_graph};
	live->waits = (struct waits){&live->tasks, &live->outlet, notices};
	live->relay = (struct relay){&live->streams, &live->outlet, &live->waits};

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

	autoclose int delegate = live->events ? event_set_delegate_teardown(live->events) : -1;

	streams_free(&live->streams);
	command_end(&live->command);
	rings_close(&live->rings);
	if (live->events)
		event_set_destroy(live->events);
	waits_free(&live->waits);
	outlet_free(&live->outlet);
	roster_free(&live->tasks);
	scope_free(&live->scope);
	vec_each(list, &live->wanted_events)
		free(*list);
	vec_free(&live->wanted_events);
	vec_free(&live->opened);
	vec_free(&live->polled);
	bell_close(&live->bell);
	pthread_mutex_destroy(&live->lock);
	pthread_mutex_destroy(&live->mail_lock);
	free(live);
}

void live_stop(struct live *live)
{
	live->stopping = true;
	bell_ring(&live->bell);
}

void live_get_status(struct live *live, struct live_status *status)
{
	HOLD(&live->mail_lock);
	*status = live->status;
}

void live_want_copy(struct live *live, uint32_t bytes)
{
	if (atomic_exchange(&live->wanted_copy, bytes) < bytes)
		bell_ring(&live->bell);
}

void live_want_fresh_samples(struct live *live)
{
	if (!atomic_exchange(&live->wants_fresh_samples, true))
		bell_ring(&live->bell);
}

void live_add_events(struct live *live, const char *events)
{
	HOLD(&live->mail_lock);
	vec_push(&live->wanted_events, xstrdup(events));
	bell_ring(&live->bell);
}

struct capture_probe *live_capture_probe(struct live *live)
{
	return event_set_capture_probe(live->events);
}

char *live_explain_silence(struct live *live, const char *event_name)
{
	struct event_silence silence = {0};
	const struct event *found = NULL;

	HOLD(&live->lock);
	vec_each(event, &live->opened)
		if (same_text((*event)->name, event_name))
			found = *event;
	if (!found)
		return xstrdup("it could not be opened");
	if (live->relay.lost_to_set_id)
		return xstrdup(
			"the kernel stopped it when the target ran a set-ID or unreadable program");
	if (live->relay.told_of_short_tasks && found->unit == UNIT_CPU_TIME)
		return xstrdup("no task ran for as long as the timer's period");
	vec_each(stream, &live->streams.all) {
		/* The tracker has been there all along, and runs whenever the target does. */
		if (stream == live->streams.all.items)
			silence.target_time = descriptors_read(*stream).time_running;
		else if ((*stream)->event == found)
			silence.count += descriptors_read(*stream).value;
	}
	return event_explain_silence(found, &silence);
}
