#include "core/source/live/open_events.h"

#include <sys/ioctl.h>

#include "core/base/clock.h"
#include "core/source/live/descriptors.h"
#include "core/source/ring/ring_budget.h"

/* Two generations overlap this long, so that the newer can be opened on tasks forked meanwhile. */
#define OVERLAP (15 * MILLISECOND)

/* A change of pace restarts the timer, which loses half a period, and interrupts each CPU. */
#define PERIODS_PER_VARIATION 200
#define VARIATION_INTERVAL_PER_CPU (15 * MILLISECOND)

/*
 * Switches that are thinned this much are sampled per CPU, which adds no event to each thread. The
 * kernel walks its own stack before the filter runs, so other processes would pay for a higher
 * rate.
 */
#define PER_CPU_SWITCH_SLOWDOWN 8

#define WAKEUP_TIME_PER_DESCRIPTOR 150 /* nanoseconds */

void open_events_set_id(struct open_events *events, uint64_t id, struct open_event *opened)
{
	HOLD(&events->by_id_lock);
	if (opened)
		map_put_pointer(&events->by_id, id, opened);
	else
		map_remove(&events->by_id, id);
}

bool open_events_find_attr(struct open_events *events, uint64_t id, struct perf_event_attr *attr)
{
	HOLD(&events->by_id_lock);
	const struct open_event *opened = map_get_pointer(&events->by_id, id);

	if (opened)
		*attr = opened->attr;
	return opened;
}

static void open_event_destroy(struct open_events *events, struct open_event *opened)
{
	descriptors_close(events, opened);
	vec_each(descriptor, &opened->descriptors)
		open_events_set_id(events, descriptor->id, NULL);
	vec_free(&opened->descriptors);
	free(opened);
}

static bool is_per_cpu_with_filter(const struct open_event *opened)
{
	return attr_is_timer(&opened->attr) ||
	       (opened->part && opened->part->kind == SAMPLE_SWITCHING &&
		opened->slowdown >= PER_CPU_SWITCH_SLOWDOWN);
}

static void choose_reach(const struct open_events *events, struct open_event *opened)
{
	const struct task_set *task_set = events->task_set;
	const struct event_part *part = opened->part;
	bool only_threads = task_set_has_only_threads(task_set);
	enum part_reach reach = part ? part->reach : REACH_INHERITED;

	opened->is_filtered = events->tasks->filter && is_per_cpu_with_filter(opened);
	opened->per_task = reach != REACH_MACHINE && !opened->is_filtered &&
			   !(part && part->sees_outsiders) &&
			   (!events->machine_wide || (part && part->pid));
	opened->attr.inherit = opened->per_task && reach == REACH_INHERITED &&
			       (!only_threads || opened->ring == RING_TASKS);
	attr_set_flag(&opened->attr, ATTR_INHERIT_THREAD,
		      opened->attr.inherit && events->features.inherits_threads &&
			      (!task_set->descendants || only_threads));
}

struct open_event *open_event_create(struct open_events *events, enum ring_kind ring,
				     const struct event_part *part, struct perf_event_attr attr)
{
	struct open_event opened = {
		.part = part,
		.series = events->series_count++,
		.attr = attr,
		.ring = ring,
		.enabled = events->started,
		.slowdown = 1,
		.thinning = 1,
		.scale = 1,
	};

	choose_reach(events, &opened);
	return xmemdup(&opened, sizeof(opened));
}

struct error *open_events_install(struct open_events *events, struct open_event *opened)
{
	if (attr_is_timer(&opened->attr))
		opened->pace = timer_pace_of(opened->attr.sample_period,
					     opened->per_task && opened->event->has_default_rate
						     ? events->oversampling
						     : 1);

	struct error *error = descriptors_open(events, opened, ANY_CPU);

	if (error)
		open_event_destroy(events, opened);
	else
		vec_push(&events->all, opened);
	return error;
}

static void limit_cpus(const struct task_set *task_set, struct open_event *opened)
{
	/* A wait or a call that starts on one CPU may end on any other. */
	bool by_target = task_set->some_cpus && opened->part->kind != SAMPLE_SWITCHING &&
			 opened->event->role != ROLE_CALL_TIME &&
			 opened->event->role != ROLE_WAKERS;
	bool by_part = opened->part->cpus && cpus_parse(opened->part->cpus, &opened->cpus);

	opened->some_cpus = by_target || by_part;
	for (size_t i = 0; by_target && i < ARRAY_SIZE(opened->cpus.words); i++)
		opened->cpus.words[i] =
			task_set->cpus.words[i] & (by_part ? opened->cpus.words[i] : UINT64_MAX);
}

/* A task's event counts as enabled on any CPU, so its own times cannot show multiplexing. */
static struct error *open_clock(struct open_events *events, struct open_event *counter)
{
	struct open_event *clock =
		open_event_create(events, RING_SAMPLES, NULL, attr_of_clock(&events->features));

	clock->some_cpus = true;
	clock->cpus = counter->cpus;
	TRY(open_events_install(events, clock));
	counter->clock = clock;
	return NULL;
}

bool open_events_needs_backup(const struct open_events *events, const struct event *event)
{
	if (event->role == ROLE_RSS)
		return true;
	return budget_expects_bursts(event) && event->period == 1 &&
	       event->parts.items[0].attr.type == PERF_TYPE_SOFTWARE &&
	       events->call_graph <= CALL_GRAPH_DWARF;
}

static bool needs_addresses(const struct open_event *opened)
{
	return opened->event->role == ROLE_RSS && opened->attr.sample_period > 1;
}

/* Call it before the event is installed, since the kernel serves the newer one first. */
static void open_backup(struct open_events *events, struct open_event *opened)
{
	bool is_useful =
		needs_addresses(opened) || (opened->attr.sample_stack_user > BACKUP_COPY &&
					    open_events_needs_backup(events, opened->event));

	if (!is_useful || descriptors_wanted(events) > descriptors_limit() ||
	    !rings_add_backup(events->rings))
		return;

	struct open_event *backup = xmemdup(opened, sizeof(*opened));

	backup->series = events->series_count++;
	backup->ring = RING_BACKUP;
	backup->attr.sample_stack_user = BACKUP_COPY;
	backup->attr.sample_period = backup->slowdown = backup->thinning = 1;
	backup->has_only_addresses = needs_addresses(opened);
	if (backup->has_only_addresses) {
		backup->attr.sample_type &=
			~(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CALLCHAIN);
		backup->attr.sample_regs_user = backup->attr.sample_stack_user = 0;
	}

	/* If the cause is the event's too, that reports it. */
	struct error *error = open_events_install(events, backup);

	opened->backup = error ? NULL : backup;
	error_destroy(error);
}

static void enable_backup(struct open_event *backup, bool enabled)
{
	if (!backup)
		return;
	backup->enabled = enabled;
	descriptors_control(backup, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE);
}

static void swap_backups(struct open_event *opened)
{
	struct open_event *old = opened->backup;

	opened->backup = opened->other_backup;
	opened->other_backup = old;
	enable_backup(opened->backup, true);
	enable_backup(old, false);
}

/* For a generation of rss that starts or ends its thinning. */
static struct error *install_with_other_backup(struct open_events *events, struct open_event *next,
					       struct open_event *previous)
{
	swap_backups(next);
	if (!next->backup)
		open_backup(events, next);

	struct open_event *other = next->backup;
	struct error *error = open_events_install(events, next);

	if (error) {
		previous->other_backup = other;
		enable_backup(previous->backup, true);
		enable_backup(other, false);
	}
	return error;
}

static struct error *open_part(struct open_events *events, const struct event *event,
			       uint32_t number, const struct event_part *part,
			       enum call_graph call_graph)
{
	struct perf_event_attr attr = part->attr;

	attr_add_samples(&attr, &events->features);
	if (part->no_user_stack)
		attr_add_kernel_stack(&attr);
	else if (!part->no_stack)
		attr_add_stacks(&attr, call_graph, events->copy_size);
	attr.exclude_callchain_kernel |= event->role == ROLE_RSS;

	struct open_event *opened = open_event_create(events, RING_SAMPLES, part, attr);

	opened->event = event;
	opened->event_number = number;
	limit_cpus(events->task_set, opened);
	open_backup(events, opened);
	TRY(open_events_install(events, opened));
	events->has_task_timers |= opened->per_task && opened->pace.period;
	events->has_filtered_timers |= opened->is_filtered;
	return part->may_multiplex && opened->per_task && opened->some_cpus
		       ? open_clock(events, opened)
		       : NULL;
}

struct error *open_events_follow_switches(struct open_events *events)
{
	struct perf_event_attr attr = attr_of_clock(&events->features);

	attr.context_switch = 1;
	if (events->has_switches)
		return NULL;

	struct open_event *opened = open_event_create(events, RING_SAMPLES, NULL, attr);

	TRY(error_context(open_events_install(events, opened), "cannot follow context switches"));
	events->has_switches = true;
	return NULL;
}

static struct error *add_part(struct open_events *events, const struct event *event,
			      uint32_t number, const struct event_part *part)
{
	if (part->sees_outsiders && events->machine_wide && !events->task_set->cgroup)
		return NULL;
	if (part->kind == SAMPLE_SWITCHING) {
		if (events->task_set->some_cpus)
			notice_warning(events->notices, "waits-ignore-cpu-list");
		TRY(open_events_follow_switches(events));
		if (part->attr.exclude_kernel)
			return NULL;
	}

	struct error *error = open_part(events, event, number, part, events->call_graph);

	if (!error || events->call_graph != CALL_GRAPH_LBR)
		return error;
	error_destroy(error);
	TRY(open_part(events, event, number, part, CALL_GRAPH_AUTO));
	notice_warning(events->notices, "no-lbr", event->name);
	return NULL;
}

struct error *open_events_add_event(struct open_events *events, const struct event *event,
				    uint32_t number)
{
	size_t count = events->all.count;
	bool had_switches = events->has_switches;
	struct error *error = NULL;

	if (event->role == ROLE_CALL_TIME && events->task_set->some_cpus)
		notice_warning(events->notices, "calls-ignore-cpu-list");
	if (event->allocations.is_set)
		error = heap_source_add_event(&events->heap, events->event_set->resolver,
					      events->task_set, event);
	vec_each(part, &event->parts)
		if (!error)
			error = add_part(events, event, number, part);
	if (!error && event->allocations.is_set)
		error = heap_source_watch(&events->heap, event, events->task_set, events->tasks,
					  events->started);
	while (error && events->all.count > count) {
		open_event_destroy(events, events->all.items[--events->all.count]);
		events->has_switches = had_switches;
	}
	return error;
}

void open_events_start(struct open_events *events)
{
	bool at_exec = events->task_set->kind == TASKS_COMMAND;

	events->started = true;
	vec_each(opened, &events->all) {
		if (!(*opened)->enabled && !(*opened)->replaced_at &&
		    !(at_exec && (*opened)->per_task))
			descriptors_control(*opened, PERF_EVENT_IOC_ENABLE);
		(*opened)->enabled = true;
	}
	cpu_clock_start(&events->clock);
	heap_source_set_running(&events->heap, true);
}

void open_events_stop(struct open_events *events)
{
	cpu_clock_stop(&events->clock);
	heap_source_set_running(&events->heap, false);

	/* The tracker goes last, so that every sample has its mappings. */
	for (size_t i = events->all.count; i-- > 0;)
		descriptors_control(events->all.items[i], PERF_EVENT_IOC_DISABLE);
}

void open_events_free(struct open_events *events)
{
	vec_each(opened, &events->all)
		open_event_destroy(events, *opened);
	vec_free(&events->all);
	vec_each(fd, &events->kept_descriptors)
		close(*fd);
	vec_free(&events->kept_descriptors);
	cpu_clock_free(&events->clock);
	heap_source_free(&events->heap);
	map_free(&events->by_id);
	map_free(&events->machine_newest_ids);
	map_free(&events->switch_samples_by_cpu);
}

void open_events_cpu_online(struct open_events *events, int cpu, bool is_new)
{
	vec_each(opened, &events->all)
		if (!(*opened)->replaced_at && (is_new || !(*opened)->per_task))
			notice_from_error(events->notices, "event-not-opened-on-cpu",
					  descriptors_open(events, *opened, cpu));
}

/* Not probes (slow to remove), watchpoints (few registers) or --around (needs every sample). */
bool open_event_is_replaceable(const struct open_event *opened)
{
	return opened->event && opened->ring == RING_SAMPLES && !opened->replaced_at &&
	       opened->part->reach == REACH_INHERITED && !opened->part->pid &&
	       opened->attr.type != PERF_TYPE_BREAKPOINT && opened->event->role != ROLE_CALL_TIME;
}

/* Not a switch or a wake-up: the reader would cause another. Nor --around, as it would be timed. */
bool open_event_can_wake_reader(const struct open_event *opened)
{
	return opened->event && opened->per_task && opened->part->reach == REACH_INHERITED &&
	       opened->attr.sample_stack_user >= SMALLEST_COPY_FOR_READERS &&
	       opened->part->kind == SAMPLE_RUNNING && opened->event->role != ROLE_CALL_TIME;
}

uint64_t open_events_wakeup_time(const struct open_events *events)
{
	size_t count = 0;

	vec_each(opened, &events->all)
		if ((*opened)->ring == RING_SAMPLES && !(*opened)->replaced_at)
			count += (*opened)->descriptors.count;
	return count * WAKEUP_TIME_PER_DESCRIPTOR / MAX(events->rings->cpus.count, 1);
}

struct error *open_events_replace(struct open_events *events, struct open_event *opened,
				  uint32_t slowdown)
{
	struct open_event *next = xmemdup(opened, sizeof(*opened));

	memset(&next->descriptors, 0, sizeof(next->descriptors));
	next->last_counts = next->closed_counts = (struct event_counts){0};
	next->samples = 0;
	next->slowdown = slowdown;
	next->attr.sample_period = opened->part->attr.sample_period;
	next->thinning = attr_slow_down(&next->attr, slowdown);
	if (next->attr.sample_stack_user)
		next->attr.sample_stack_user = events->copy_size;
	choose_reach(events, next);

	/* A thinned event no longer samples what its backup does. */
	if (slowdown > 1 && !needs_addresses(next))
		enable_backup(take(next->backup), false);
	opened->lost_before_overlap = descriptors_read(opened).lost;
	TRY(needs_addresses(next) == needs_addresses(opened)
		    ? open_events_install(events, next)
		    : install_with_other_backup(events, next, opened));

	/* Ids cannot tell a per-task event's duplicates from a per-CPU one's. */
	if (next->per_task != opened->per_task) {
		descriptors_control(opened, PERF_EVENT_IOC_DISABLE);
		opened->stays_open = opened->per_task && !events->kept_descriptors.count &&
				     opened->descriptors.count <= events->rings->cpus.count;
	}
	opened->lost_before_replaced = descriptors_read(opened).lost;
	opened->replaced_at = clock_now();
	if (next->clock)
		next->last_clock = descriptors_read(next->clock).time_running;
	return NULL;
}

/* The lost records that its successor wrote or lost too. `old` points into events->all. */
static uint64_t lost_with_successor(const struct open_events *events, struct open_event *const *old)
{
	for (struct open_event *const *next = old + 1; next < events->all.items + events->all.count;
	     next++)
		if ((*next)->series == (*old)->series) {
			uint64_t by_old = descriptors_read(*old).lost;
			uint64_t by_next = descriptors_read(*next).lost;

			return MAX(MIN(by_old - (*old)->lost_before_overlap, by_next),
				   by_old - (*old)->lost_before_replaced);
		}
	return 0;
}

uint64_t open_events_lost_twice(const struct open_events *events)
{
	uint64_t count = events->closed_lost_twice;

	vec_each(each, &events->all)
		if ((*each)->replaced_at && !(*each)->closed_at)
			count += lost_with_successor(events, each);
	return count;
}

bool open_events_retire(struct open_events *events, uint64_t drained_to)
{
	bool retiring = false;
	size_t kept = 0;

	vec_each(each, &events->all) {
		struct open_event *opened = *each;

		if (opened->closed_at && opened->closed_at < drained_to) {
			open_event_destroy(events, opened);
			continue;
		}
		if (opened->replaced_at && !opened->closed_at &&
		    opened->replaced_at + OVERLAP < drained_to) {
			events->closed_lost_twice += lost_with_successor(events, each);
			events->closed_lost += descriptors_read(opened).lost;
			descriptors_close(events, opened);
		}
		retiring |= opened->replaced_at != 0;
		events->all.items[kept++] = opened;
	}
	events->all.count = kept;
	return retiring;
}

bool open_events_accept(struct open_events *events, const struct open_event *opened,
			struct known_thread *task, uint64_t id, const struct record *record)
{
	struct map *newest_ids =
		opened->per_task && task ? &task->newest_ids : &events->machine_newest_ids;
	uint64_t key = (uint64_t)opened->series << 32 | (uint32_t)record->cpu;
	uint64_t newest = map_get(newest_ids, key);

	if (likely(id == newest) || (opened->per_task && !task))
		return true;
	if (id < newest)
		return false;
	map_put(newest_ids, key, id);

	/* Drop the new event's first sample: the older event covered the period before it. */
	const struct open_event *older = map_get_pointer(&events->by_id, newest);

	return !older || (older->closed_at && older->closed_at < record->time) ||
	       (!opened->attr.freq && opened->attr.sample_period == 1);
}

void open_events_vary_timers(struct open_events *events, uint64_t now)
{
	vec_each(each, &events->all) {
		struct open_event *timer = *each;

		if (timer->per_task || !timer->has_fired || timer->replaced_at ||
		    now < timer->next_variation)
			continue;
		timer_pace_vary(&timer->pace);

		uint64_t period = timer_pace_period(&timer->pace);

		vec_each(descriptor, &timer->descriptors)
			ioctl(descriptor->fd, PERF_EVENT_IOC_PERIOD, &period);
		timer->has_fired = false;
		timer->next_variation =
			now + MAX(PERIODS_PER_VARIATION * period,
				  timer->descriptors.count * VARIATION_INTERVAL_PER_CPU);
	}
}

static void rescale(struct open_events *events, struct open_event *opened)
{
	/* Read the clock before and after, so that a delay here cannot look like multiplexing. */
	uint64_t clock = opened->clock ? descriptors_read(opened->clock).time_running : 0;
	struct event_counts counts = descriptors_read(opened);
	double enabled = (double)(counts.time_enabled - opened->last_counts.time_enabled);
	double running = (double)(counts.time_running - opened->last_counts.time_running);

	if (opened->clock) {
		enabled = (double)clock - (double)opened->last_clock;
		opened->last_clock = descriptors_read(opened->clock).time_running;
	} else if (opened->per_task) {
		/* A task's event for one CPU counts as enabled while the task runs on any. */
		enabled /= (double)events->rings->cpus.count;
	}
	opened->last_counts = counts;
	if (running > 0)
		opened->scale = enabled > 1.02 * running ? enabled / running : 1;
	if (opened->scale > 1 && !opened->reported_scaling)
		notice_warning(events->notices, "counters-multiplexed", opened->event->name);
	opened->reported_scaling |= opened->scale > 1;
}

void open_events_rescale(struct open_events *events)
{
	vec_each(each, &events->all)
		if ((*each)->part && (*each)->part->may_multiplex && !(*each)->replaced_at)
			rescale(events, *each);
}
