#include "core/source/perf_event/timer_pace.h"

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/hash.h"
#include "core/source/perf_event/attr.h"

/* The timer passes through every phase this many times a second. */
#define LEAST_EXTRA_HERTZ 8.0
#define MOST_EXTRA_HERTZ 40.0

/* The kernel's timers go no faster. */
#define HIGHEST_FREQUENCY 100000

static uint64_t random_below(struct timer_pace *pace, uint64_t limit)
{
	return hash_word(++pace->random) % limit;
}

void timer_pace_vary(struct timer_pace *pace)
{
	double asked = (double)SECOND / (double)pace->period;
	double least = MIN(LEAST_EXTRA_HERTZ, asked / 4), most = MIN(MOST_EXTRA_HERTZ, asked / 2);
	double extra = least + (most - least) * (double)random_below(pace, 1000) / 1000;

	extra = CLAMP(pace->highest_frequency - asked, 0, extra);
	pace->shortening = (uint64_t)((double)pace->period * extra / (asked + extra));
}

struct timer_pace timer_pace_of(uint64_t period, uint32_t oversampling)
{
	double limit =
		(double)MIN(file_read_number(MAX_RATE_PATH, HIGHEST_FREQUENCY), HIGHEST_FREQUENCY);
	double fastest = (double)SECOND / (double)period + MOST_EXTRA_HERTZ;
	struct timer_pace pace = {period, .random = clock_now()};

	pace.oversampling = (uint32_t)CLAMP(limit / fastest, 1, oversampling);
	pace.highest_frequency = limit / pace.oversampling;
	pace.dropped.due = random_below(&pace, period);
	timer_pace_vary(&pace);
	return pace;
}

static bool picks(struct timer_pace *pace, struct random_picker *picker, uint64_t step,
		  uint64_t span)
{
	picker->position += step;
	if (picker->position <= picker->due)
		return false;
	picker->due += span - picker->due % span + random_below(pace, span);
	return true;
}

bool timer_pace_keeps(struct timer_pace *pace)
{
	if (pace->oversampling > 1 && !picks(pace, &pace->kept, 1, pace->oversampling))
		return false;
	return !picks(pace, &pace->dropped, pace->shortening, pace->period);
}
