#include "core/source/live/instant_events.h"

#include "core/base/clock.h"
#include "core/source/live/descriptors.h"

/* After a fork or an exec, a process has no plan until the analyser has seen that. */
#define TIME_TO_GET_PLAN (250 * MILLISECOND)

/* If the new generation does not open, the old one stays, and its samples say that they lack it. */
static void reopen_each(struct open_events *events, bool (*applies)(const struct open_event *))
{
	/* By position, since a replacement is appended to the list. */
	for (size_t i = 0, count = events->all.count; i < count; i++) {
		struct open_event *opened = events->all.items[i];

		if (opened->replaced_at || !applies(opened))
			continue;

		struct error *error = open_events_replace(events, opened, opened->slowdown);

		if (error)
			notice_warning(events->notices, "instant-read-not-attached",
				       opened->event->name, error->message);
		error_destroy(error);
	}
}

/* A task keeps the program that its event had when it was inherited. A tracepoint has just one. */
static bool has_inherited_copies(const struct open_event *opened)
{
	return opened->event && !opened->part->no_stack && opened->attr.inherit &&
	       opened->attr.type != PERF_TYPE_TRACEPOINT;
}

void instant_events_attach(struct open_events *events, struct instant_program *program)
{
	events->program = program;
	vec_each(opened, &events->all)
		vec_each(descriptor, &(*opened)->descriptors)
			if (descriptor->fd >= 0)
				descriptors_attach_program(events, *opened, descriptor->fd);
	reopen_each(events, has_inherited_copies);
}

bool instant_events_choose_wakeups(struct open_events *events, const struct read_plans *plans,
				   uint64_t now)
{
	bool can_wake = false, must_reopen = false;

	vec_each(opened, &events->all)
		can_wake |= open_event_can_wake_reader(*opened);
	map_each(slot, &events->tasks->by_tid) {
		struct known_thread *task = slot->pointer;
		const struct planned_process *process = read_plans_find(plans, task->pid);
		bool wakes = can_wake && process && !process->is_denied;

		task->unplanned_since =
			task->wakes_reader && !wakes ? task->unplanned_since ?: now : 0;
		wakes |= task->unplanned_since && now - task->unplanned_since < TIME_TO_GET_PLAN;
		must_reopen |= task->sampled && wakes != task->wakes_reader;
		task->wakes_reader = wakes;
	}
	return must_reopen;
}

void instant_events_reopen(struct open_events *events)
{
	reopen_each(events, open_event_can_wake_reader);
}
