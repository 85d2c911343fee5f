#include "core/source/live/instant_events.h"

#include "core/base/clock.h"
#include "core/source/live/descriptors.h"

/*
 * A thread's events may be wrong for this long before all are reopened, which is slow. A script may
 * well end sooner, and after a fork or an exec its plan comes a moment later.
 */
#define STALE_TIME_MAX (300 * MILLISECOND)

/* A thread's pause for a sample and its pinned read, and the limit for all of them. */
#define USUAL_PAUSE (55 * MICROSECOND)
#define PAUSED_PERCENT_MAX 8

/* If the new generation does not open, the old one stays, and its samples say what they lack. */
static bool reopen(struct open_events *events, struct open_event *opened, uint32_t slowdown)
{
	struct error *error = open_events_replace(events, opened, slowdown);

	if (error)
		notice_warning(events->notices, "instant-read-not-attached", opened->event->name,
			       error->message);
	error_destroy(error);
	return !error;
}

/* A task keeps the program that its event had when it was inherited. A tracepoint has just one. */
static bool has_inherited_copies(const struct open_event *opened)
{
	return opened->event && !opened->replaced_at && !opened->part->no_stack &&
	       opened->ring == RING_SAMPLES && opened->attr.inherit &&
	       opened->attr.type != PERF_TYPE_TRACEPOINT;
}

void instant_events_attach(struct open_events *events, struct instant_program *program)
{
	events->program = program;
	vec_each(opened, &events->all)
		vec_each(descriptor, &(*opened)->descriptors)
			if (descriptor->fd >= 0)
				descriptors_attach_program(events, *opened, descriptor->fd);

	/* By position, since a replacement is appended to the list. */
	for (size_t i = 0, count = events->all.count; i < count; i++)
		if (has_inherited_copies(events->all.items[i]))
			reopen(events, events->all.items[i], events->all.items[i]->slowdown);
}

static bool can_wake_readers(const struct open_events *events)
{
	vec_each(opened, &events->all)
		if (open_event_can_wake_reader(*opened))
			return true;
	return false;
}

bool instant_events_need_readers(const struct open_events *events, const struct read_plans *plans)
{
	map_each(slot, &plans->by_pid)
		if (!((const struct planned_process *)slot->pointer)->is_denied)
			return can_wake_readers(events);
	return false;
}

static bool should_wake_reader(const struct read_plans *plans, const struct known_thread *task)
{
	const struct planned_process *process = read_plans_find(plans, task->pid);

	return task->sampled && process && !process->is_denied;
}

/* The older events cannot be closed for one thread, so until the reopening it has both. */
static void add_waking_events(struct open_events *events, struct known_thread *task)
{
	task->wakes_reader = task->has_older_events = true;
	vec_each(opened, &events->all)
		if (events->started && open_event_can_wake_reader(*opened))
			descriptors_open_on_task(events, *opened, task, ANY_CPU);
}

/* Returns whether some thread's events have been stale for long enough to reopen them all. */
static bool update_threads(struct open_events *events, const struct read_plans *plans, uint64_t now)
{
	bool must_reopen = false;

	map_each(slot, &events->tasks->by_tid) {
		struct known_thread *task = slot->pointer;
		bool should_wake = should_wake_reader(plans, task);

		if (should_wake && !task->wakes_reader)
			add_waking_events(events, task);

		bool is_stale = task->has_older_events || should_wake != task->wakes_reader;

		task->stale_since = is_stale ? task->stale_since ?: now : 0;
		must_reopen |=
			is_stale && (!events->started || now - task->stale_since > STALE_TIME_MAX);
	}
	return must_reopen;
}

static uint32_t affordable_slowdown(const struct open_events *events,
				    const struct open_event *opened)
{
	uint64_t paused =
		(USUAL_PAUSE + open_events_wakeup_time(events)) * opened->event->frequency;
	uint32_t slowdown = opened->slowdown;

	if (!opened->event->has_default_rate || opened->is_rate_final)
		return slowdown;
	while (paused / slowdown > SECOND / 100 * PAUSED_PERCENT_MAX)
		slowdown *= 2;
	return slowdown;
}

/* For an event with no frequency. */
static uint32_t affordable_rate(const struct open_events *events)
{
	return (uint32_t)(SECOND / 100 * PAUSED_PERCENT_MAX /
			  (USUAL_PAUSE + open_events_wakeup_time(events)))
		       ?: 1;
}

void instant_events_choose_wakeups(struct open_events *events, const struct read_plans *plans,
				   uint64_t now)
{
	bool must_reopen = update_threads(events, plans, now);

	if (must_reopen) {
		map_each(slot, &events->tasks->by_tid) {
			struct known_thread *task = slot->pointer;

			task->wakes_reader = should_wake_reader(plans, task);
			task->has_older_events = false;
			task->stale_since = 0;
		}
	}
	for (size_t i = 0, count = events->all.count; i < count; i++) {
		struct open_event *opened = events->all.items[i];

		if (opened->replaced_at || !open_event_can_wake_reader(opened))
			continue;

		uint32_t slowdown = plans->by_pid.count ? affordable_slowdown(events, opened)
							: opened->slowdown;

		if (opened->event->stack_rate_max && opened->event->has_default_rate)
			opened->reader_rate_max = plans->by_pid.count ? affordable_rate(events) : 0;
		if (must_reopen || slowdown > opened->slowdown)
			opened->is_rate_final |= !reopen(events, opened, slowdown);
		if (opened->replaced_at && slowdown > opened->slowdown)
			notice_info(events->notices, "rate-lowered-for-readers",
				    opened->event->name, opened->event->frequency / slowdown);
	}
}
