#include "core/pipeline/waits/run_time.h"

#include "core/base/clock.h"

/* A sample's weight makes up for this fraction of its thread's surplus or shortfall of samples. */
#define CORRECTION_DIVISOR 4

/* A thread's samples may run this many periods ahead of its time on the CPU, or behind it. */
#define USUAL_SLACK 2
#define CORRECTED_SLACK 8

/* A per-CPU timer hits short bursts by chance, and weights near its period keep the total exact. */
static int64_t weight_for(int64_t unsampled, const struct run_timer *timer, int64_t period)
{
	if (!timer->corrects_weights)
		return CLAMP(unsampled + USUAL_SLACK * period, 0, period);
	if (llabs(unsampled) < USUAL_SLACK * period)
		return period;
	return CLAMP(period + (unsampled - period) / CORRECTION_DIVISOR, 0, 2 * period);
}

uint64_t run_time_weigh(struct run_time *time, const struct run_timer *timer, uint64_t period)
{
	int64_t weight = weight_for(time->unsampled, timer, (int64_t)period);

	time->unsampled -= weight;
	return (uint64_t)weight;
}

/* Without privilege the timer misses the kernel, and a thread may end before it ever fires. */
uint64_t run_time_take_missed(struct run_time *time, struct run_timer *timer, bool last)
{
	int64_t excess = time->unsampled;

	/* One sample of a short thread also stands for others like it, which have none. */
	if (last) {
		excess -= timer->overcharged;
		timer->overcharged = MAX(-excess, 0);
	} else {
		excess -= (timer->corrects_weights ? CORRECTED_SLACK : USUAL_SLACK) *
			  (int64_t)time->period;
	}
	if (excess < (int64_t)(last ? MICROSECOND : time->period))
		return 0;
	time->unsampled -= excess;
	return (uint64_t)excess;
}
