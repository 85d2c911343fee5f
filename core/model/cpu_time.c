#include "core/model/cpu_time.h"

#include "core/base/clock.h"

#define TOLERATED_PERCENT 5
#define TOLERATED_TIME (5 * MILLISECOND)
#define TOLERATED_DEVIATIONS 3

double cpu_time_missed(const struct cpu_time *time)
{
	uint64_t missed = time->counted - MIN(time->counted, time->sampled);

	if (missed <= TOLERATED_TIME)
		return 0;

	double percent = 100 * (double)missed / (double)time->counted;
	double variance = (double)time->counted * (double)time->step;
	double deviations = (double)missed / TOLERATED_DEVIATIONS;

	return percent > TOLERATED_PERCENT && deviations * deviations > variance ? percent : 0;
}
