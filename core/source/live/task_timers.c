#include "core/source/live/task_timers.h"

#include "core/base/clock.h"
#include "core/source/live/descriptors.h"
#include "core/source/ring/ring_budget.h"

#define CHILDREN_BEFORE_SEPARATING 2

/* At the default rate this costs the target about 5 %. */
#define OVERSAMPLING_MAX 4U

/* Speed up if over 1/20 of the time may be lost, and slow down again at half of that. */
#define TOLERATED_LOSS 0.05

/* Assumed beyond what has been sampled, so that a few tasks at the start change nothing. */
#define EXPECTED_TIME (200 * MILLISECOND)

/* On a large machine a task is still unlikely to use more CPUs than this. */
#define CPUS_PER_TASK 4U

/* With fewer, it is a long period that loses time, not short tasks. */
#define FEWEST_SHORT_TASKS 4

#define MEMORY (10 * SECOND)

static bool is_task_timer(const struct open_event *opened)
{
	return opened->per_task && open_event_is_replaceable(opened) &&
	       attr_is_timer(&opened->attr);
}

static const struct open_event *first_task_timer(const struct open_events *events)
{
	vec_each(opened, &events->all)
		if (is_task_timer(*opened))
			return *opened;
	return NULL;
}

/*
 * At a switch between two tasks with the same events, the kernel swaps the events, to save time. So
 * a parent's unsampled time ends with each child. An event that is not inherited prevents that. It
 * makes those switches slower, so only a task whose children end gets one.
 */
void task_timers_child_ended(struct open_events *events, struct known_thread *parent)
{
	struct perf_event_attr attr = attr_of_dummy();

	if (++parent->ended_children == CHILDREN_BEFORE_SEPARATING && events->has_task_timers &&
	    descriptors_spare(events)) {
		parent->own_event = open_perf_event(&attr, (int)parent->tid, -1, 0);
		parent->has_own_events = true;
		events->tasks->descriptor_count += parent->own_event >= 0;
	}
}

void task_timers_review(struct task_timers *timers, const struct open_events *events, uint64_t now)
{
	const struct open_event *timer = first_task_timer(events);

	if (!timer)
		return;

	uint64_t period = timer->attr.sample_period;
	double kept = (double)MEMORY / (double)(MEMORY + now - (timers->updated ?: now));
	uint64_t new_timers = timers->new_tasks * MIN(events->rings->cpus.count, CPUS_PER_TASK);

	timers->at_risk = timers->at_risk * kept + (double)(new_timers * period) / 2;
	timers->tasks = timers->tasks * kept + (double)timers->new_tasks;
	timers->sampled = timers->sampled * kept + (double)timers->sampled_time;
	timers->new_tasks = timers->sampled_time = 0;
	timers->updated = now;

	double tolerated = (timers->sampled + (double)EXPECTED_TIME) * TOLERATED_LOSS;

	timers->has_short_tasks = timers->tasks >= FEWEST_SHORT_TASKS &&
				  timers->at_risk > tolerated / (timers->has_short_tasks ? 2 : 1);
}

void task_timers_update(struct task_timers *timers, struct open_events *events, bool may_speed_up,
			uint64_t now)
{
	const struct open_event *first = first_task_timer(events);

	if (!first)
		return;
	task_timers_review(timers, events, now);

	uint32_t affordable =
		budget_oversampling(events->rings, events->event_set, events->copy_size);
	uint32_t wanted = timers->has_short_tasks && may_speed_up && first->event->has_default_rate
				  ? MIN(affordable, OVERSAMPLING_MAX)
				  : 1;

	if (wanted == events->oversampling)
		return;
	events->oversampling = wanted;
	if (wanted > 1)
		notice_info(events->notices, "timers-oversampled");

	/* By position, since a replacement is appended to the list. */
	for (size_t i = 0, count = events->all.count; i < count; i++) {
		struct open_event *opened = events->all.items[i];

		if (is_task_timer(opened) && opened->event->has_default_rate)
			notice_from_error(events->notices, "rate-change-failed",
					  open_events_replace(events, opened, opened->slowdown));
	}
}
