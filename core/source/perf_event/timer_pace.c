#include "core/source/perf_event/timer_pace.h"

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/hash.h"
#include "core/source/perf_event/attr.h"

/* The timer passes through every phase between once and twice this often in a second. */
#define LEAST_EXTRA_HERTZ 8.0

/* The kernel's timers go no faster. */
#define HIGHEST_FREQUENCY 100000

static uint64_t random_below(struct timer_pace *pace, uint64_t limit)
{
	return hash_word(++pace->random) % limit;
}

struct timer_pace timer_pace_of(uint64_t period, uint32_t oversampling)
{
	struct timer_pace pace = {period, .oversampling = oversampling, .random = clock_now()};
	double limit =
		(double)MIN(file_read_number(MAX_RATE_PATH, HIGHEST_FREQUENCY), HIGHEST_FREQUENCY);
	double asked = (double)SECOND / (double)period;
	double extra =
		MIN(LEAST_EXTRA_HERTZ, asked / 4) * (1 + (double)random_below(&pace, 1000) / 1000);

	while (pace.oversampling > 1 && (asked + extra) * pace.oversampling > limit)
		pace.oversampling--;
	if (asked + extra <= limit)
		pace.shortening = (uint64_t)((double)period * extra / (asked + extra));
	pace.dropped.due = random_below(&pace, period);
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
