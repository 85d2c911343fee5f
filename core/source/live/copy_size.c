#include "core/source/live/copy_size.h"

#include "core/base/clock.h"
#include "core/source/live/open_events.h"
#include "core/source/ring/ring_budget.h"

static const uint32_t sizes[COPY_STEPS] = {4096, 8192, 16384, 32768, LARGEST_COPY};

/* The size is reviewed after each round of walks, and may be too small for 1 walk in 200. */
#define WALKS_PER_ROUND 400
#define WALKS_PER_FAILURE 200

#define ROUNDS_BEFORE_SHRINKING 3U
#define LARGEST_BACKOFF_SHIFT 5U

/* The size is chosen by sample count, but one rare wait can outweigh all other samples. */
#define SMALLEST_COPY_FOR_WAITS (32 * KIB)

/* The cost of replacing one descriptor. Resizing may take a hundredth of the sampler's time. */
#define REOPEN_TIME (20 * MICROSECOND)
#define RESIZE_COST_RATIO 100
#define SHORTEST_RESIZE_INTERVAL (100 * MILLISECOND)

static size_t step_for(uint32_t wanted)
{
	size_t step = 0;

	while (step < COPY_STEPS - 1 && sizes[step] < wanted)
		step++;
	return step;
}

void copy_advisor_note(struct copy_advisor *advisor, uint32_t wanted)
{
	advisor->needed[step_for(wanted)]++;
	advisor->walks++;
}

static uint32_t end_round(struct copy_advisor *advisor)
{
	uint32_t failed = 0;
	size_t step = COPY_STEPS - 1;

	while (step > 0 && (failed += advisor->needed[step]) <= advisor->walks / WALKS_PER_FAILURE)
		step--;
	memset(advisor->needed, 0, sizeof(advisor->needed));
	advisor->walks = 0;
	return sizes[step];
}

/* Whether so many walks have failed that the size should grow before the round ends. */
static bool is_too_small(const struct copy_advisor *advisor, uint32_t current)
{
	uint32_t failed = 0;

	for (size_t step = 0; step < COPY_STEPS; step++)
		failed += sizes[step] > current ? advisor->needed[step] : 0;
	return failed > 1 + advisor->walks / WALKS_PER_FAILURE;
}

static uint32_t copy_advisor_decide(struct copy_advisor *advisor, uint32_t current)
{
	if (advisor->walks < WALKS_PER_ROUND && !is_too_small(advisor, current))
		return current;

	uint32_t need = end_round(advisor);

	if (need >= current) {
		advisor->backoff_shift +=
			need > current && advisor->backoff_shift < LARGEST_BACKOFF_SHIFT;
		advisor->rounds_below_size = advisor->largest_need = 0;
		return need;
	}

	/* A change reopens every event, so back off if the need keeps rising and falling. */
	advisor->largest_need = MAX(advisor->largest_need, need);
	if (++advisor->rounds_below_size < ROUNDS_BEFORE_SHRINKING << advisor->backoff_shift)
		return current;
	need = advisor->largest_need;
	advisor->rounds_below_size = advisor->largest_need = 0;
	return need;
}

void copy_size_request(struct copy_size *size, uint32_t bytes)
{
	if (atomic_exchange(&size->requested, bytes) < bytes)
		wakeup_signal(size->sampler);
}

void copy_advisor_update(struct copy_advisor *advisor, struct copy_size *size, bool has_waits)
{
	uint32_t current = size->current, wanted = copy_advisor_decide(advisor, current);

	if (has_waits)
		wanted = MAX(wanted, MIN(current, SMALLEST_COPY_FOR_WAITS));
	if (wanted != current)
		copy_size_request(size, wanted);
}

void copy_size_init(struct copy_size *size, struct open_events *events, uint32_t fixed)
{
	uint32_t largest = MIN(budget_largest_copy(events->rings, events->event_set), LARGEST_COPY);

	size->sample_rate = budget_record_rate(events->event_set);
	size->largest = fixed ? 0 : largest;
	size->current = events->copy_size =
		fixed ? MIN(ALIGN_UP(fixed, 8), LARGEST_COPY) : MIN(largest, FIRST_COPY);
}

static struct error *reopen_events(struct open_events *events)
{
	/* By position, since a replacement is appended to the list. */
	for (size_t i = 0, count = events->all.count; i < count; i++) {
		struct open_event *opened = events->all.items[i];

		if (open_event_is_replaceable(opened) && opened->attr.sample_stack_user)
			TRY(open_events_replace(events, opened, opened->slowdown));
	}
	return NULL;
}

void copy_size_apply(struct copy_size *size, struct open_events *events, uint64_t now)
{
	uint32_t requested = size->requested, wanted = sizes[step_for(requested)];
	uint64_t reopen_time = REOPEN_TIME * events->rings->cpus.count *
			       (events->machine_wide ? 1 : events->tasks->sampled);

	if (!requested || !size->largest)
		return;
	if (wanted > size->largest && !size->reported_limit)
		notice_warning(events->notices, "copy-size-limited", size->largest / KIB);
	size->reported_limit |= wanted > size->largest;
	wanted = MIN(wanted, size->largest);

	/* Nothing drains the rings during the reopening, so skip it if they could fill. */
	if (wanted == size->current || now < size->next_resize ||
	    size->sample_rate * size->current * reopen_time / SECOND >=
		    events->rings->sizes[RING_SAMPLES] / 2)
		return;
	events->copy_size = wanted;

	struct error *error = reopen_events(events);

	if (error) {
		events->copy_size = size->current;
		size->largest = 0;
	}
	notice_from_error(events->notices, "copy-resize-failed", error);
	size->current = events->copy_size;
	size->next_resize = now + SHORTEST_RESIZE_INTERVAL + RESIZE_COST_RATIO * reopen_time;
}
