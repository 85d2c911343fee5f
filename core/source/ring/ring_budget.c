#include "core/source/ring/ring_budget.h"

#include "core/base/clock.h"

/* On a busy machine the sampler may wait this long for a CPU, after a ring has woken it. */
#define WAKEUP_DELAY (13 * MILLISECOND)

/* A guess, for an event that has no frequency. */
#define UNKNOWN_RATE 4000

#define LARGEST_RECORD (64 * KIB)
#define SMALLEST_LIMIT (8 * KIB)

static uint64_t event_rate(const struct event *event)
{
	return event->role == ROLE_COUNT && event->frequency ? event->frequency : UNKNOWN_RATE;
}

bool budget_expects_bursts(const struct event *event)
{
	if (event->allocations.is_set)
		return true;
	return (event->role == ROLE_COUNT || event->role == ROLE_RSS) && !event->frequency &&
	       !event->parts.items[0].no_stack;
}

uint64_t budget_record_rate(const struct event_set *events)
{
	uint64_t rate = 0;

	vec_each(event, &events->events)
		rate += event_rate(*event);
	return MAX(rate, 1);
}

/* Without privilege, a context switch writes only a small record and no sample. */
static bool has_switch_records_only(const struct event *event)
{
	const struct event_part *last = &vec_last(&event->parts);

	return last->kind == SAMPLE_SWITCHING && last->attr.exclude_kernel;
}

/* Stack copies a second on one busy CPU, with the default rate limited to `frequency`. */
static uint64_t copy_rate(const struct event_set *events, uint32_t frequency)
{
	uint64_t sum = 0;

	vec_each(each, &events->events) {
		const struct event *event = *each;
		bool is_timed = event->role == ROLE_COUNT || has_switch_records_only(event);
		uint64_t rate =
			has_switch_records_only(event) ? event->frequency : event_rate(event);

		sum += is_timed && event->has_default_rate ? MIN(rate, frequency) : rate;
	}
	return sum;
}

static bool fits(const struct rings *rings, uint64_t rate, uint64_t copy)
{
	return rate * copy * WAKEUP_DELAY / SECOND <=
	       rings->sizes[RING_SAMPLES] - rings->wakeup_size;
}

uint32_t budget_frequency(const struct rings *rings, const struct event_set *events,
			  uint32_t frequency)
{
	const uint32_t steps[] = {frequency, 499, 249, 99};

	for (size_t i = 0; rings->are_limited && i < ARRAY_SIZE(steps); i++)
		if (steps[i] <= frequency &&
		    fits(rings, copy_rate(events, steps[i]), LARGEST_RECORD))
			return steps[i];
	return frequency;
}

uint32_t budget_oversampling(const struct rings *rings, const struct event_set *events,
			     uint32_t copy)
{
	uint64_t needed = copy_rate(events, UINT32_MAX) * copy * WAKEUP_DELAY / SECOND;

	return (uint32_t)MAX((rings->sizes[RING_SAMPLES] - rings->wakeup_size) / MAX(needed, 1), 1);
}

uint32_t budget_largest_copy(const struct rings *rings, const struct event_set *events)
{
	uint32_t copy = LARGEST_RECORD;

	while (copy > SMALLEST_LIMIT && !fits(rings, copy_rate(events, UINT32_MAX), copy))
		copy /= 2;
	return copy;
}
