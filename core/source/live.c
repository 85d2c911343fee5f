#include "core/source/live.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "core/base/bell.h"
#include "core/base/clock.h"
#include "core/base/thread.h"
#include "core/source/command.h"
#include "core/source/pace.h"
#include "core/source/relay.h"

#define FIRST_COPY (32 * KIB)
#define USUAL_FREQUENCY 999

/* The time between rounds grows from BUSY_ROUND to IDLE_ROUND as the target stays quiet. */
#define QUICK_ROUND (5 * MILLISECOND)
#define BUSY_ROUND (50 * MILLISECOND)
#define IDLE_ROUND (480 * MILLISECOND)
#define UPKEEP_INTERVAL (2 * SECOND)
#define RESCALE_INTERVAL (250 * MILLISECOND)

struct live {
	const struct sampling *sampling;
	struct notices *notices;
	struct bell bell;
	atomic_bool stopping;
	_Atomic uint32_t wanted_copy;

	pthread_mutex_t mail_lock; /* never held for long */
	struct live_status status;
	VEC(char *) wanted_events;

	/* The rest is the sampler's, which holds this lock except while it sleeps. */
	pthread_mutex_t lock;
	struct scope scope;
	struct command command;
	struct event_set *events;
	size_t events_tried;
	VEC(const struct event *) opened; /* by number */
	size_t announced;
	struct cpus online;
	struct roster tasks;
	struct rings rings;
	struct streams streams;
	struct outlet outlet;
	struct waits waits;
	struct relay relay;
	struct pace pace;
	VEC(struct pollfd) polled;
	uint64_t last_record, last_task_record, next_upkeep, next_rescale;
};

static void raise_limit(int resource)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(resource, &limit);
	}
}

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

/* On one busy CPU. An event that has no frequency is guessed at. */
static uint64_t expected_rate(const struct event_set *events)
{
	uint64_t rate = 0;

	for (size_t i = 0; i < event_set_count(events); i++) {
		const struct event *event = event_set_at(events, i);

		rate += event->role == ROLE_COUNT && event->frequency ? event->frequency : 4000;
	}
	return MAX(rate, 1);
}

static struct error *open_rings(struct live *live)
{
	uint64_t rate = expected_rate(live->events), fixed = live->sampling->copy_size;
	uint64_t copy = live->sampling->call_graph == CALL_GRAPH_FP ? KIB : fixed ?: FIRST_COPY;
	uint32_t largest = 64 * KIB;

	TRY(rings_open(&live->online, rate * copy, live->notices, &live->rings));

	/* A ring must outlast the wait for a CPU on a busy machine. */
	while (largest > 8 * KIB && largest * rate / 50 > live->rings.sizes[RING_SAMPLES])
		largest /= 2;
	live->pace.largest_copy = fixed ? 0 : MIN(largest, LARGEST_COPY);
	live->streams.copy_size = (uint32_t)(fixed ? MIN(ALIGN_UP(fixed, 8), LARGEST_COPY)
						   : MIN(largest, FIRST_COPY));
	return NULL;
}

/* An event that fails is left out with a notice, unless that would leave none. */
static struct error *open_new_events(struct live *live)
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
	TRY(streams_track(&live->streams));
	if (!live->tasks.sampled && live->scope.kind == SCOPE_NAMED)
		return error_new("%s has already exited", live->status.target);
	if (!live->tasks.sampled && live->scope.kind == SCOPE_USER)
		notice(live->notices, "%s has no process yet", live->status.target);
	return open_new_events(live);
}

static struct error *set_up(struct live *live, const struct target *target)
{
	struct kernel_features *features = &live->streams.features;

	TRY(bell_open(&live->bell));
	cpus_online(&live->online);
	TRY(kernel_features_probe(cpus_next(&live->online, -1), live->notices, features));
	TRY(scope_init(target, features->may_watch_machine, live->notices, &live->scope));
	memcpy(live->status.target, text_sanitize(live->scope.title), sizeof(live->status.target));
	TRY(choose_events(live, target));
	if (target->command)
		TRY(command_fork(target->command, target->command_fds,
				 event_set_needs_fixed_addresses(live->events), &live->command));
	if (live->scope.kind == SCOPE_COMMAND)
		vec_push(&live->scope.pids, (uint32_t)live->command.pid);
	return attach(live);
}

static void publish_status(struct live *live, bool targets_exited)
{
	HOLD(&live->mail_lock);
	live->status.targets_exited = targets_exited;
	live->status.command_ended = live->command.ended;
	live->status.command_status = live->command.status;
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
		publish_status(live, false);
	*result = live;
	return error;
}

void live_destroy(struct live *live)
{
	if (!live)
		return;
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

static void announce_events(struct live *live)
{
	for (; live->announced < live->opened.count; live->announced++) {
		const struct event *event = live->opened.items[live->announced];
		struct record_event record = {
			.head = {.type = RECORD_EVENT, .cpu = -1},
			.unit = event->unit,
			.role = event->role,
			.period = event->period,
			.frequency = event->frequency,
		};

		snprintf(record.name, sizeof(record.name), "%s", event->name);
		outlet_send(&live->outlet, &record.head, sizeof(record));
		if (event->role == ROLE_OFF_CPU || event->role == ROLE_WALL)
			waits_add_event(&live->waits, &live->scope, (uint32_t)live->announced);
	}
}

static void add_wanted_events(struct live *live)
{
	autovec typeof(live->wanted_events) lists;

	pthread_mutex_lock(&live->mail_lock);
	lists = live->wanted_events;
	memset(&live->wanted_events, 0, sizeof(live->wanted_events));
	pthread_mutex_unlock(&live->mail_lock);

	vec_each(list, &lists) {
		notice_error(live->notices, event_set_add(live->events, *list));
		free(*list);
	}
	notice_error(live->notices, open_new_events(live));
	announce_events(live);
}

static void cpu_came_online(struct live *live, int cpu)
{
	bool is_new = true;

	vec_each(rings, &live->rings.cpus)
		is_new &= rings->cpu != cpu;

	struct error *error = is_new ? rings_add_cpu(&live->rings, cpu) : NULL;

	notice(live->notices, "CPU %d came online, and is %s", cpu,
	       error ? "not sampled" : "sampled from now on");
	if (!error)
		streams_cpu_online(&live->streams, cpu, is_new);
	notice_error(live->notices, error);
}

static void follow_cpus(struct live *live)
{
	struct cpus before = live->online;

	cpus_online(&live->online);
	for (int cpu = -1; (cpu = cpus_next(&before, cpu)) >= 0;)
		if (!cpus_have(&live->online, cpu))
			notice(live->notices, "CPU %d went offline; sampling goes on", cpu);
	for (int cpu = -1; (cpu = cpus_next(&live->online, cpu)) >= 0;)
		if (!cpus_have(&before, cpu))
			cpu_came_online(live, cpu);
}

static void follow_user(struct live *live)
{
	autovec task_list found = {0};

	scope_scan_user(&live->scope, &live->tasks, &found);
	streams_adopt(&live->streams, &found);
	relay_describe(&live->relay, &found);
}

static void do_upkeep(struct live *live, uint64_t now)
{
	if (live->rings.tasks_overflowed) {
		live->rings.tasks_overflowed = false;
		relay_recover(&live->relay);
	}
	if (now >= live->next_rescale) {
		live->next_rescale = now + RESCALE_INTERVAL;
		streams_rescale(&live->streams);
	}
	if (now >= live->next_upkeep) {
		live->next_upkeep = now + UPKEEP_INTERVAL;
		follow_cpus(live);
		if (live->scope.kind == SCOPE_USER)
			follow_user(live);
	}
	add_wanted_events(live);
	pace_rates(&live->pace, &live->streams, live->relay.lost + live->outlet.dropped, now);
	pace_copy(&live->pace, &live->streams, live->wanted_copy, now);
}

static uint64_t drain(struct live *live)
{
	uint64_t now = clock_now();
	struct relay before = live->relay;

	rings_drain(&live->rings, now, relay_record, &live->relay);
	if (live->relay.records != before.records)
		live->last_record = now;
	if (live->relay.task_records != before.task_records)
		live->last_task_record = now;
	return now;
}

/* Moves what there is to the queue, and gives the time that it has got to. */
static uint64_t run_round(struct live *live)
{
	uint64_t now = drain(live), start = now;

	while (now - start < QUICK_ROUND && waits_read_stacks(&live->waits, now)) {
		now = drain(live);
		waits_send_stacks(&live->waits);
	}
	outlet_tick(&live->outlet, now);
	return now;
}

/* Whether the kernel leaves some waits without a stack, so that we must catch them as they last. */
static bool must_catch_waits(const struct live *live)
{
	vec_each(stream, &live->streams.all)
		if ((*stream)->part && (*stream)->part->kind == PART_SWITCHES &&
		    (*stream)->thinning == 1 && !(*stream)->replaced_at)
			return false;
	return live->waits.events.count;
}

static uint64_t time_to_sleep(const struct live *live, uint64_t now)
{
	uint64_t quiet = now - live->last_record;

	if (live->waits.blocked.count)
		return MILLISECOND;
	if (now - live->last_task_record < QUICK_ROUND)
		return 2 * QUICK_ROUND;
	if (must_catch_waits(live))
		return CLAMP(quiet / 16, QUICK_ROUND, IDLE_ROUND / 4);
	return CLAMP(quiet / 2, BUSY_ROUND, IDLE_ROUND);
}

/* A task record ends the sleep at once, unless they are coming so fast as to be worth batching. */
static void sleep_for(struct live *live, uint64_t length)
{
	struct timespec timeout = {.tv_nsec = (long)length};

	live->polled.count = 0;
	vec_push(&live->polled, (struct pollfd){live->bell.fd, POLLIN});
	vec_each(cpu, &live->rings.cpus) {
		vec_push(&live->polled, (struct pollfd){cpu->rings[RING_SAMPLES].fd, POLLIN});
		if (length > 2 * QUICK_ROUND)
			vec_push(&live->polled, (struct pollfd){cpu->rings[RING_TASKS].fd, POLLIN});
	}
	pthread_mutex_unlock(&live->lock);
	if (ppoll(live->polled.items, live->polled.count, &timeout, NULL) > 0 &&
	    live->polled.items[0].revents)
		bell_silence(&live->bell);
	pthread_mutex_lock(&live->lock);
}

/* The command's status is awaited even if it is the target, and its exit record has come. */
static bool targets_exited(struct live *live)
{
	if (command_has_ended(&live->command) && live->scope.kind == SCOPE_COMMAND)
		return true;
	return live->scope.kind == SCOPE_NAMED && !live->tasks.sampled;
}

static void run_rounds(struct live *live, uint64_t start)
{
	uint64_t end = live->sampling->duration ? start + live->sampling->duration : UINT64_MAX;

	live->last_record = live->pace.window_start = live->pace.calm_since = start;
	live->next_upkeep = start + UPKEEP_INTERVAL / 2;
	for (;;) {
		uint64_t now = run_round(live);

		if (targets_exited(live) || live->command.ended || live->stopping || now >= end)
			return;
		do_upkeep(live, now);
		publish_status(live, false);

		bool retiring = streams_retire(&live->streams, now);
		uint64_t length = time_to_sleep(live, now);

		sleep_for(live, MIN(end - now, retiring ? MIN(length, QUICK_ROUND) : length));
	}
}

struct error *live_run(struct live *live, struct queue *queue)
{
	autovec task_list present = {0};
	uint64_t start = clock_now();

	HOLD(&live->lock);

	/* Where we may, this thread gets ahead of the target: it runs briefly, but must not be
	 * late. */
	setpriority(PRIO_PROCESS, (id_t)gettid(), -10);
	live->outlet.queue = queue;
	outlet_tick(&live->outlet, start);
	if (live->scope.kind != SCOPE_COMMAND)
		roster_list(&live->tasks, &present);
	relay_describe(&live->relay, &present);
	outlet_flush(&live->outlet);

	start = clock_now();
	streams_start(&live->streams);
	outlet_tick(&live->outlet, start);

	struct error *error = live->command.pid ? command_release(&live->command) : NULL;

	announce_events(live);
	if (!error)
		run_rounds(live, start);
	streams_stop(&live->streams);

	uint64_t end = drain(live);

	relay_last_losses(&live->relay);
	outlet_tick(&live->outlet, end);
	outlet_flush(&live->outlet);
	publish_status(live, targets_exited(live));
	return error;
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
	live->wanted_copy = bytes;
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
	vec_each(stream, &live->streams.all) {
		/* The tracker has been there all along, and runs whenever the target does. */
		if (stream == live->streams.all.items)
			silence.target_time = stream_read_counts(*stream).time_running;
		else if ((*stream)->event == found)
			silence.count += stream_read_counts(*stream).value;
	}
	return event_explain_silence(found, &silence);
}
