#include "core/source/live/rate_control.h"

#include "core/base/clock.h"

#define WINDOW (100 * MILLISECOND)

/* A single stall, as after SIGSTOP or while a large binary loads, does not lower the rate. */
#define BAD_WINDOWS 3
#define TOLERATED_LOSS 0.02

#define STABLE_BEFORE_SPEEDING_UP (2 * SECOND)
#define GREATEST_SLOWDOWN 65536

/* Samples a second. An analyser that takes fewer is stalled, and a lower rate would not help. */
#define LOWEST_RATE_CEILING 200

/* An overload may be temporary, so a rate ceiling doubles after this long without loss. */
#define CEILING_LIFETIME (10 * SECOND)

/* Stacks a second, for each CPU that is busy switching. Each costs the target some 20 µs. */
#define SWITCH_STACK_RATE_MAX 4000
#define SWITCHING_CPUS_MAX 8

static void change_rate(struct open_events *events, struct open_event *opened, uint32_t slowdown)
{
	struct error *error = open_events_replace(events, opened, slowdown);
	uint32_t thinning = vec_last(&events->all)->thinning;
	const char *name = opened->event->name;

	if (error)
		notice_from_error(events->notices, "rate-change-failed", error);
	else if (slowdown > opened->slowdown && opened->part->kind == SAMPLE_SWITCHING)
		notice_warning(events->notices, "switch-stacks-thinned", name, thinning);
	else if (slowdown > opened->slowdown && opened->event->stack_rate_max)
		notice_info(events->notices, "rss-stacks-thinned", name);
	else if (slowdown > opened->slowdown)
		notice_warning(events->notices, "rate-lowered", name, thinning);
}

static struct open_event *busiest_event(const struct open_events *events)
{
	struct open_event *found = NULL;

	vec_each(opened, &events->all)
		if (open_event_is_replaceable(*opened) &&
		    (*opened)->samples > (found ? found->samples : 0))
			found = *opened;
	return found;
}

void rate_control_count_switch(struct open_events *events, int cpu)
{
	struct map *counts = &events->switch_samples_by_cpu;

	map_put(counts, (uint32_t)cpu, map_get(counts, (uint32_t)cpu) + 1);
}

/* The rate of all CPUs at which the busiest takes as many stacks as it may. */
static uint64_t switch_ceiling(const struct map *samples_by_cpu)
{
	uint64_t all = 0, most = 0;

	map_each(slot, samples_by_cpu) {
		all += slot->value;
		most = MAX(most, slot->value);
	}
	return most ? SWITCH_STACK_RATE_MAX * MIN(all, SWITCHING_CPUS_MAX * most) / most
		    : SWITCH_STACK_RATE_MAX;
}

/* The slowdown that brings an event's rate under its ceiling. */
static uint32_t fitting_slowdown(const struct open_events *events, const struct open_event *opened,
				 uint64_t rate, bool may_speed_up)
{
	uint64_t ceiling = opened->rate_ceiling;
	uint32_t slowdown = opened->slowdown;

	if (opened->part->kind == SAMPLE_SWITCHING)
		ceiling =
			MIN(ceiling ?: UINT64_MAX, switch_ceiling(&events->switch_samples_by_cpu));
	if (!ceiling)
		return slowdown;
	for (; rate >= ceiling && slowdown < GREATEST_SLOWDOWN; rate /= 2)
		slowdown *= 2;
	if (may_speed_up && slowdown == opened->slowdown && slowdown > 1 && 3 * rate < ceiling)
		slowdown /= 2;
	return slowdown;
}

/*
 * Sets the busiest event's ceiling to 3/4 of the rate that reached the queue. All lost records are
 * attributed to that event, so that its slowdown is chosen by the rate that it attempted.
 */
static void update_ceiling(struct rate_control *control, struct open_events *events,
			   struct record_losses losses, uint64_t now)
{
	uint64_t lost = losses.lost - control->losses.lost;
	uint64_t dropped = losses.dropped - control->losses.dropped;
	struct open_event *opened = busiest_event(events);
	bool bad = opened && (double)(lost + dropped) > TOLERATED_LOSS * (double)opened->samples;

	control->bad_windows = bad ? control->bad_windows + 1 : 0;
	if (!bad) {
		control->best_rate = 0;
		return;
	}

	uint64_t queued = opened->samples - MIN(dropped, opened->samples);

	control->stable_since = now;
	control->best_rate =
		MAX(control->best_rate, queued * SECOND / (now - control->window_start));
	if (control->bad_windows < BAD_WINDOWS)
		return;
	opened->rate_ceiling = MAX(control->best_rate * 3 / 4, LOWEST_RATE_CEILING);
	opened->samples += lost;
	control->bad_windows = 0;
	control->best_rate = 0;
}

void rate_control_update(struct rate_control *control, struct open_events *events,
			 struct record_losses losses, uint64_t now)
{
	uint64_t elapsed = now - control->window_start;

	if (elapsed < WINDOW)
		return;
	update_ceiling(control, events, losses, now);

	bool is_stable = now - control->stable_since > STABLE_BEFORE_SPEEDING_UP;
	bool raises_ceilings = now - control->stable_since > CEILING_LIFETIME;

	if (raises_ceilings)
		control->stable_since = now - STABLE_BEFORE_SPEEDING_UP;

	/* By position, since a change appends to the list. */
	for (size_t i = 0, count = events->all.count; i < count; i++) {
		struct open_event *opened = events->all.items[i];
		uint64_t rate = opened->samples * SECOND / elapsed;

		opened->samples = 0;
		if (!open_event_is_replaceable(opened))
			continue;
		if (raises_ceilings && opened->slowdown > 1)
			opened->rate_ceiling *= 2;
		if (opened->event->stack_rate_max)
			opened->rate_ceiling =
				MIN(opened->rate_ceiling ?: UINT64_MAX,
				    opened->reader_rate_max ?: opened->event->stack_rate_max);
		else if (is_stable && opened->slowdown == 1)
			opened->rate_ceiling = 0;

		uint32_t slowdown = fitting_slowdown(events, opened, rate, is_stable);

		if (slowdown != opened->slowdown) {
			change_rate(events, opened, slowdown);
			control->stable_since = now;
		}
	}
	map_free(&events->switch_samples_by_cpu);
	control->window_start = now;
	control->losses = losses;
}

uint32_t rate_control_slowdown(const struct open_events *events)
{
	uint32_t slowdown = 1;

	vec_each(opened, &events->all)
		if (!(*opened)->replaced_at)
			slowdown = MAX(slowdown, (*opened)->thinning);
	return slowdown;
}
