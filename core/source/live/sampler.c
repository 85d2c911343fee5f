/* The sampler thread: rounds of draining the rings, with maintenance and sleep between them. */
#include "core/source/live/sampler.h"

#include "core/base/clock.h"
#include "core/source/event_set/teardown.h"
#include "core/source/live/attach.h"
#include "core/source/live/descriptors.h"
#include "core/source/ring/ring_budget.h"

/* The time between rounds grows from BUSY_ROUND to IDLE_ROUND as the target stays quiet. */
#define QUICK_ROUND (5 * MILLISECOND)
#define BUSY_ROUND (50 * MILLISECOND)
#define MEDIUM_ROUND (160 * MILLISECOND)
#define SHALLOW_ROUND (240 * MILLISECOND)
#define IDLE_ROUND (480 * MILLISECOND)
#define SHALLOW_COPY (8 * KIB)
#define SMALL_READING (2 * KIB)
#define MAINTENANCE_INTERVAL (2 * SECOND)
#define RESCALE_INTERVAL (250 * MILLISECOND)
#define FIRST_COUNTS (500 * MILLISECOND)
#define PLAN_WAIT_MAX (100 * MILLISECOND)
#define PLAN_WAIT_STEP (200 * MICROSECOND)

/* `opened` is 0 for the events that are there from the start. */
static void announce_events(struct live *live, uint64_t opened)
{
	for (; live->announced < live->sampled_events.count; live->announced++) {
		const struct event *event = live->sampled_events.items[live->announced];
		struct record_event record = {
			.head = {.type = RECORD_EVENT, .cpu = -1, .time = opened},
			.unit = event->unit,
			.role = event->role,
			.period = event->period,
			.frequency = event->frequency,
			.sees_all_modes = event_part_sees_all_modes(event->parts.items),
		};

		snprintf(record.name, sizeof(record.name), "%s", event->name);
		queue_writer_send(&live->writer, &record.head, sizeof(record));

		/* An ordinary thread of any priority can wait a whole tick for the CPU. */
		if (budget_expects_bursts(event))
			thread_run_in_real_time();
		cpu_coverage_add_event(&live->dispatch.coverage, &live->events, event);
		if (event->role != ROLE_OFF_CPU && event->role != ROLE_WALL)
			continue;
		blocked_stacks_add_event(&live->blocked, (uint32_t)live->announced);

		/* Before exec, a command is blocked waiting for us. Do not count that wait. */
		if (live->task_set.kind != TASKS_COMMAND || live->command.control_fd < 0)
			blocked_stacks_rescan(&live->blocked, &live->task_set);
	}
}

static void report_failed_add(struct live *live, struct error *error)
{
	if (error)
		notice_error(live->notices, "event-not-added", error->message);
	error_destroy(error);
}

static void add_wanted_events(struct live *live)
{
	autovec typeof(live->wanted_events) lists;

	pthread_mutex_lock(&live->shared_lock);
	lists = live->wanted_events;
	memset(&live->wanted_events, 0, sizeof(live->wanted_events));
	pthread_mutex_unlock(&live->shared_lock);

	vec_each(list, &lists) {
		report_failed_add(live, event_set_add(live->event_set, *list));
		free(*list);
	}

	uint64_t opened = clock_now();

	report_failed_add(live, live_open_new_events(live));
	announce_events(live, opened);
}

static void cpu_came_online(struct live *live, int cpu)
{
	bool is_new = true;

	vec_each(rings, &live->rings.cpus)
		is_new &= rings->cpu != cpu;

	struct error *error = is_new ? rings_add_cpu(&live->rings, cpu) : NULL;

	if (error) {
		notice_warning(live->notices, "cpu-not-sampled", cpu, error->message);
		error_destroy(error);
		return;
	}
	notice_info(live->notices, "cpu-online", cpu);
	open_events_cpu_online(&live->events, cpu, is_new);
}

static void follow_cpus(struct live *live)
{
	struct cpus before = live->online;

	if (!cpus_read_online(&live->online))
		return;
	for (int cpu = -1; (cpu = cpus_next(&before, cpu)) >= 0;)
		if (!cpus_have(&live->online, cpu))
			notice_info(live->notices, "cpu-offline", cpu);
	for (int cpu = -1; (cpu = cpus_next(&live->online, cpu)) >= 0;)
		if (!cpus_have(&before, cpu))
			cpu_came_online(live, cpu);
}

static void follow_user(struct live *live)
{
	autovec thread_list found = {0};

	task_set_scan_user(&live->task_set, &live->tasks, &found);
	attach_found(&live->events, &found);
	follow_describe(&live->dispatch.follow, &found);
	identity_watch_want(&live->dispatch.identities, &found);
}

/* A task that exits just as it is attached leaves no record of that. */
static bool any_task_lives(const struct live *live)
{
	map_each(slot, &live->tasks.by_tid) {
		const struct known_thread *task = slot->pointer;

		if (task->sampled && !proc_thread_has_ended(task->pid, task->tid))
			return true;
	}
	return false;
}

static void update_plans(struct live *live, uint64_t now)
{
	cleanup(map_free) struct map planned = {0};

	instant_reads_update(&live->reads, now, &planned);
	blocked_stacks_read_again(&live->blocked, &planned);
}

/* Each sample that wakes a pinned reader costs the target several times as much. */
static void update_task_timers(struct live *live, uint64_t now)
{
	task_timers_update(&live->dispatch.follow.timers, &live->events,
			   !live->reads.readers && !live->rings.ever_overflowed, now);
}

static void do_maintenance(struct live *live, uint64_t now)
{
	if (live->rings.overflowed[RING_TASKS]) {
		live->rings.overflowed[RING_TASKS] = false;
		follow_recover(&live->dispatch.follow);
		identity_watch_distrust(&live->dispatch.identities);
	}
	update_plans(live, now);
	blocked_stacks_recover(&live->blocked, &live->task_set);
	if (now >= live->next_rescale) {
		live->next_rescale = now + RESCALE_INTERVAL;
		open_events_rescale(&live->events);
	}
	if (now >= live->next_maintenance) {
		live->next_maintenance = now + MAINTENANCE_INTERVAL;
		notice_from_error(live->notices, "proc-unreadable", proc_check_readable());
		follow_cpus(live);
		identity_watch_next_period(&live->dispatch.identities, MAINTENANCE_INTERVAL);
		follow_forget_exits(&live->dispatch.follow);
		wakeups_forget_outsiders(&live->dispatch.wakeups, &live->dispatch.follow);
		cpu_clock_close_unused(&live->events.clock, &live->tasks);
		if (descriptors_close_unused(&live->events))
			wakeup_signal(&live->wakeup);
		if (live->task_set.kind == TASKS_USER)
			follow_user(live);
		heap_source_catch_up(&live->events.heap, &live->tasks);
		live->targets_are_gone =
			live->task_set.kind == TASKS_NAMED && !any_task_lives(live);
	}
	update_task_timers(live, now);
	open_events_vary_timers(&live->events, now);
	add_wanted_events(live);

	/* If samples go on being shortened, fewer whole ones are better. */
	struct record_losses losses = {live->dispatch.lost,
				       live->writer.dropped + live->dispatch.shortened};

	rate_control_update(&live->control, &live->events, losses, now);
	copy_size_apply(&live->copy_size, &live->events, now);
}

static uint64_t drain(struct live *live)
{
	identity_watch_begin_drain(&live->dispatch.identities);

	uint64_t now = clock_now();
	struct dispatch before = live->dispatch;

	instant_reads_collect(&live->reads);
	rings_drain(&live->rings, now, dispatch_record, &live->dispatch);
	identity_watch_end_drain(&live->dispatch.identities);
	instant_reads_expire(&live->reads, now);
	dispatch_frees(&live->dispatch, now);
	if (live->dispatch.records != before.records)
		live->last_record = now;
	if (live->dispatch.task_records != before.task_records) {
		live->last_task_record = now;
		live->targets_are_gone = false; /* their children may still be running */
	}
	return now;
}

static uint64_t drain_with_losses(struct live *live)
{
	uint64_t lost = dispatch_read_losses(&live->dispatch), now = drain(live);

	dispatch_send_losses(&live->dispatch, lost);
	return now;
}

/* Moves the rings' records to the queue, and returns the time up to which they are drained. */
static uint64_t run_round(struct live *live)
{
	bool is_after_burst = live->had_full_ring && !live->rings.overflowed[RING_SAMPLES];

	live->had_full_ring = live->rings.overflowed[RING_SAMPLES];
	live->rings.overflowed[RING_SAMPLES] = false;

	uint64_t now = is_after_burst ? drain_with_losses(live) : drain(live), start = now;

	while (now - start < QUICK_ROUND && blocked_stacks_read(&live->blocked, now)) {
		now = drain(live);
		blocked_stacks_send(&live->blocked);
	}
	queue_writer_tick(&live->writer, now);
	return now;
}

/* Whether the kernel samples only some waits, so that we must poll for blocked threads. */
static bool must_poll_blocked_threads(const struct live *live)
{
	vec_each(opened, &live->events.all)
		if ((*opened)->part && (*opened)->part->kind == SAMPLE_SWITCHING &&
		    (*opened)->thinning == 1 && !(*opened)->replaced_at)
			return false;
	return live->blocked.events.count;
}

static uint64_t round_length(const struct live *live, uint64_t now)
{
	enum sample_delay delay = live->sample_delay;

	/* A script's thread must still exist when its name is read. */
	bool readings_can_wait = now - live->last_task_record > SECOND &&
				 live->reads.largest_reading <= SMALL_READING;

	if (delay == DELAY_SHORT || live->sampling->capture || live->blocked.events.count ||
	    identity_watch_has_titles(&live->dispatch.identities) ||
	    (live->reads.plans.by_pid.count && !readings_can_wait) || now - live->started <= SECOND)
		return BUSY_ROUND;
	if (delay == DELAY_MEDIUM)
		return MEDIUM_ROUND;

	/* Stacks that fit a small copy are unlikely to need a stack plan soon. */
	return live->events.copy_size <= SHALLOW_COPY ? SHALLOW_ROUND : BUSY_ROUND;
}

static uint64_t time_to_sleep(const struct live *live, uint64_t now)
{
	uint64_t quiet = now - live->last_record;

	if (live->blocked.pending.count)
		return MILLISECOND;
	if (live->blocked.has_lost_threads)
		return QUICK_ROUND;

	/* Without BPF, some strings are read after their samples, so keep that delay short. */
	if (live->sampling->capture && !live->reads.program)
		return QUICK_ROUND;
	if (now - live->last_task_record < QUICK_ROUND)
		return 2 * QUICK_ROUND;
	if (must_poll_blocked_threads(live))
		return CLAMP(quiet / 16, QUICK_ROUND, IDLE_ROUND / 4);
	return CLAMP(quiet / 2, round_length(live, now), IDLE_ROUND);
}

/* A ring that is filling ends the sleep, and with `until_task_record` so does such a record. */
static void sleep_for(struct live *live, uint64_t length, bool until_task_record)
{
	struct timespec timeout = to_timespec(length);
	struct instant_program *program = live->reads.program;

	live->polled.count = 0;
	vec_push(&live->polled, (struct pollfd){live->wakeup.fd, POLLIN});
	vec_push(&live->polled,
		 (struct pollfd){program ? instant_program_wakeup(program) : -1, POLLIN});
	vec_each(cpu, &live->rings.cpus) {
		if (!pinned_readers_poll(live->reads.readers,
					 (size_t)(cpu - live->rings.cpus.items)))
			vec_push(&live->polled,
				 (struct pollfd){cpu->rings[RING_SAMPLES].fd, POLLIN});
		if (cpu->rings[RING_BACKUP].control)
			vec_push(&live->polled,
				 (struct pollfd){cpu->rings[RING_BACKUP].fd, POLLIN});
		if (until_task_record)
			vec_push(&live->polled, (struct pollfd){cpu->rings[RING_TASKS].fd, POLLIN});
	}
	if (ppoll(live->polled.items, live->polled.count, &timeout, NULL) <= 0)
		return;
	if (live->polled.items[0].revents)
		wakeup_clear(&live->wakeup);
	if (live->polled.items[1].revents)
		instant_program_clear_wakeup(program);
}

/* The samples wait in the rings while their processes are read, unless a ring needs the room. */
static void read_identities(struct live *live)
{
	uint64_t wait = identity_watch_request(&live->dispatch.identities);

	vec_each(cpu, &live->rings.cpus)
		if (ring_needs_draining(&cpu->rings[RING_SAMPLES],
					live->rings.wakeup_size * 3 / 2) ||
		    ring_needs_draining(&cpu->rings[RING_TASKS], live->rings.sizes[RING_TASKS] / 4))
			return;
	if (wait)
		sleep_for(live, MIN(wait, QUICK_ROUND), false);
}

static void run_rounds(struct live *live, uint64_t start)
{
	uint64_t end = live->sampling->duration ? start + live->sampling->duration : UINT64_MAX;

	live->started = live->last_record = live->control.window_start =
		live->control.stable_since = start;
	live->next_silence_update = live->next_clock_read = start + FIRST_COUNTS;
	live->next_maintenance = start + MAINTENANCE_INTERVAL / 2;
	for (;;) {
		read_identities(live);

		uint64_t now = run_round(live);

		if (live_targets_exited(live) || live->command.ended || live->stopping ||
		    now >= end)
			return;
		live_check_figures(live, false);
		do_maintenance(live, now);
		live_publish_status(live, false);

		bool retiring = open_events_retire(&live->events, now);
		uint64_t length = time_to_sleep(live, now);

		length = MIN(end - now, retiring ? MIN(length, QUICK_ROUND) : length);

		/* Task records that arrive fast are worth batching. */
		sleep_for(live, length, length > 2 * QUICK_ROUND);
	}
}

static void describe_present(struct live *live, const thread_list *present)
{
	identity_watch_want(&live->dispatch.identities, present);

	uint64_t deadline = clock_now() + identity_watch_request(&live->dispatch.identities);

	follow_describe(&live->dispatch.follow, present);
	queue_writer_flush(&live->writer);

	uint64_t now = clock_now();

	if (now < deadline)
		wakeup_wait(&live->wakeup, deadline - now);
}

/* Lets the analyser find the runtimes of existing tasks before the first sample. */
static void wait_for_plans(struct live *live)
{
	uint64_t deadline = clock_now() + PLAN_WAIT_MAX;

	while (!live->sampling->no_scripts && queue_backlog(live->writer.queue) &&
	       clock_now() < deadline)
		clock_sleep(PLAN_WAIT_STEP);
	update_plans(live, clock_now());
}

/* A uprobe holds its file, and the profile may stay open long after the run. */
static void remove_probes(struct live *live)
{
	size_t links = heap_source_stop(&live->events.heap);

	if (!event_resolver_close_files(live->event_set->resolver) && !live->events.heap.program)
		return;

	autoclose int delegate = event_set_delegate_teardown(live->event_set, links);

	heap_source_remove_probes(&live->events.heap);
	vec_each(opened, &live->events.all)
		if ((*opened)->part && (*opened)->part->reach != REACH_INHERITED)
			descriptors_close(&live->events, *opened);
}

/* A command that a signal ended has not done all of its work. */
static void send_extent(struct live *live)
{
	bool is_whole = live->task_set.kind == TASKS_COMMAND && live->command.ended &&
			!live->stopping && live->command.status <= 128;
	struct record_extent record = {{RECORD_EXTENT, .cpu = -1},
				       is_whole ? EXTENT_RUN : EXTENT_STRETCH};

	queue_writer_send(&live->writer, &record.head, sizeof(record));
}

struct error *live_run(struct live *live, struct queue *queue)
{
	autovec thread_list present = {0};

	/* This thread does little, but must not be late. */
	thread_raise_priority();
	thread_wake_promptly();
	live->writer.queue = queue;
	if (live->task_set.kind != TASKS_COMMAND)
		thread_table_list(&live->tasks, &present);
	describe_present(live, &present);
	wait_for_plans(live);
	update_task_timers(live, clock_now());
	target_cost_start(&live->dispatch.cost, clock_now());
	cpu_clock_open(&live->events.clock, &live->tasks, descriptors_spare(&live->events));

	uint64_t start = clock_now();

	open_events_start(&live->events);
	queue_writer_tick(&live->writer, start);
	announce_events(live, 0);
	send_extent(live);

	struct error *error = live->command.pid ? command_release(&live->command) : NULL;

	if (!error)
		run_rounds(live, start);
	open_events_stop(&live->events);

	uint64_t end = drain_with_losses(live);

	task_timers_review(&live->dispatch.follow.timers, &live->events, end);
	live_check_figures(live, true);
	send_extent(live);
	queue_writer_tick(&live->writer, end);
	queue_writer_flush(&live->writer);
	live_publish_status(live, true);
	remove_probes(live);
	return error;
}
