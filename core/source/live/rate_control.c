#include "core/source/live/rate_control.h"

#include "core/base/clock.h"

#define WINDOW (100 * MILLISECOND)

/* One stall, as when we were stopped or a large binary was opened, is no reason to slow down. */
#define BAD_WINDOWS 3
#define TOLERATED_LOSS 0.02

#define CALM_BEFORE_SPEEDING_UP (2 * SECOND)
#define GREATEST_SLOWDOWN 65536

/* Samples a second. An analyser that takes fewer is stalled, and a lower rate would not help. */
#define LOWEST_CEILING 200

/* A ceiling may date from a passing crisis, so in calm times it doubles this often. */
#define CEILING_LIFETIME (10 * SECOND)

/* Stacks a second, for each CPU that is busy switching. Each costs the target some 20 µs. */
#define MOST_SWITCH_STACKS 4000

#define SMALLEST_COPY (4 * KIB)

/* Opening a descriptor and closing the one before it, which may take a hundredth of our time. */
#define REOPEN_TIME (20 * MICROSECOND)
#define RESIZE_COST_RATIO 100

static uint64_t per_second(uint64_t count, uint64_t elapsed)
{
	return count * SECOND / elapsed;
}

static void change_rate(struct streams *streams, struct stream *stream, uint32_t slowdown)
{
	struct error *error = streams_replace(streams, stream, slowdown);

	if (error) {
		notice_error(streams->notices, error_context(error, "cannot change the rate"));
		return;
	}
	if (slowdown < stream->slowdown)
		return;
	if (stream->part->kind == PART_SWITCHES)
		notice(streams->notices,
		       "%s: a storm of context switches, so stacks are thinned to 1 in %u; times "
		       "stay exact, and short waits are shared out among the stacks that are taken",
		       stream->event->name, vec_last(&streams->all)->thinning);
	else
		notice(streams->notices,
		       "%s: cannot keep up, so the rate is lowered %u times, with weights to match",
		       stream->event->name, vec_last(&streams->all)->thinning);
}

static struct stream *busiest(const struct streams *streams)
{
	struct stream *found = NULL;

	vec_each(stream, &streams->all)
		if (stream_is_replaceable(*stream) &&
		    (*stream)->samples > (found ? found->samples : 0))
			found = *stream;
	return found;
}

/* The slowdown that brings a stream under the rate that it must not reach. */
static uint32_t fitting_slowdown(const struct stream *stream, uint64_t rate, bool may_speed_up)
{
	uint64_t ceiling = stream->unsustained_rate;
	uint32_t slowdown = stream->slowdown;

	if (!ceiling)
		return slowdown;
	for (; rate >= ceiling && slowdown < GREATEST_SLOWDOWN; rate /= 2)
		slowdown *= 2;
	if (may_speed_up && slowdown == stream->slowdown && slowdown > 1 && 3 * rate < ceiling)
		slowdown /= 2;
	return slowdown;
}

/*
 * What got through, less a margin, is the most that can. The busiest stream is taken to have lost
 * the rest, so that its new rate is chosen by all that it tried to send.
 */
static void judge_losses(struct pace *pace, struct streams *streams, struct misses misses,
			 uint64_t now)
{
	uint64_t lost = misses.lost - pace->misses.lost;
	uint64_t dropped = misses.dropped - pace->misses.dropped;
	struct stream *stream = busiest(streams);
	bool bad = stream && (double)(lost + dropped) > TOLERATED_LOSS * (double)stream->samples;

	pace->bad_windows = bad ? pace->bad_windows + 1 : 0;
	if (!bad) {
		pace->through = 0;
		return;
	}
	pace->calm_since = now;
	pace->through =
		MAX(pace->through, per_second(stream->samples - MIN(dropped, stream->samples),
					      now - pace->window_start));
	if (pace->bad_windows < BAD_WINDOWS)
		return;
	stream->unsustained_rate = MAX(pace->through * 3 / 4, LOWEST_CEILING);
	stream->samples += lost;
	pace->bad_windows = 0;
	pace->through = 0;
}

void pace_rates(struct pace *pace, struct streams *streams, struct misses misses, uint64_t now)
{
	uint64_t elapsed = now - pace->window_start;

	if (elapsed < WINDOW)
		return;
	judge_losses(pace, streams, misses, now);

	bool calm = now - pace->calm_since > CALM_BEFORE_SPEEDING_UP;
	bool raises_ceilings = now - pace->calm_since > CEILING_LIFETIME;

	if (raises_ceilings)
		pace->calm_since = now - CALM_BEFORE_SPEEDING_UP;

	/* By position, since a change appends to the list. */
	for (size_t i = 0, count = streams->all.count; i < count; i++) {
		struct stream *stream = streams->all.items[i];
		uint64_t rate = per_second(stream->samples, elapsed);

		stream->samples = 0;
		if (!stream_is_replaceable(stream))
			continue;
		if (raises_ceilings && stream->slowdown > 1)
			stream->unsustained_rate *= 2;
		if (stream->part->kind == PART_SWITCHES)
			stream->unsustained_rate =
				MIN(stream->unsustained_rate ?: UINT64_MAX,
				    MOST_SWITCH_STACKS * MIN(streams->rings->cpus.count, 8));
		else if (calm && stream->slowdown == 1)
			stream->unsustained_rate = 0;

		uint32_t slowdown = fitting_slowdown(stream, rate, calm);

		if (slowdown != stream->slowdown) {
			change_rate(streams, stream, slowdown);
			pace->calm_since = now;
		}
	}
	pace->window_start = now;
	pace->misses = misses;
}

static uint32_t round_copy(const struct pace *pace, uint32_t wanted)
{
	uint32_t size = SMALLEST_COPY;

	while (size < MIN(wanted, LARGEST_COPY))
		size *= 2;
	return MIN(size, pace->largest_copy);
}

static uint64_t reopen_time(const struct streams *streams)
{
	return REOPEN_TIME * streams->rings->cpus.count *
	       (streams->machine_wide ? 1 : streams->tasks->sampled);
}

/* Nothing drains the rings while a generation is opened, so with very many threads none is. */
static bool rings_outlast_reopening(const struct pace *pace, const struct streams *streams)
{
	return pace->rate * streams->copy_size * reopen_time(streams) / SECOND <
	       streams->rings->sizes[RING_SAMPLES] / 2;
}

void pace_copy(struct pace *pace, struct streams *streams, uint32_t wanted, uint64_t now)
{
	uint32_t size = round_copy(pace, wanted), before = streams->copy_size;

	if (size && size < MIN(wanted, LARGEST_COPY) && !pace->told_of_limit) {
		pace->told_of_limit = true;
		notice(streams->notices,
		       "at this rate the buffers allow stack copies of only %zu KiB, so deep "
		       "stacks may be cut: lower -F, or raise ulimit -l",
		       size / KIB);
	}
	if (!wanted || !size || size == before || now < pace->next_resize ||
	    !rings_outlast_reopening(pace, streams))
		return;
	streams->copy_size = size;
	for (size_t i = 0, count = streams->all.count; i < count; i++) {
		struct stream *stream = streams->all.items[i];

		if (!stream_is_replaceable(stream) || !stream->attr.sample_stack_user)
			continue;

		struct error *error = streams_replace(streams, stream, stream->slowdown);

		if (error) {
			notice_error(streams->notices,
				     error_context(error, "the stack copy keeps its size"));
			streams->copy_size = before;
			pace->largest_copy = 0;
			return;
		}
	}
	pace->next_resize = now + WINDOW + RESIZE_COST_RATIO * reopen_time(streams);
}

uint32_t pace_slowdown(const struct streams *streams)
{
	uint32_t slowdown = 1;

	vec_each(stream, &streams->all)
		if (!(*stream)->replaced_at)
			slowdown = MAX(slowdown, (*stream)->thinning);
	return slowdown;
}
