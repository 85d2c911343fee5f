/*
 * interrupted SECONDS: spins under 400 frames of about 100 bytes, watching the clock, and prints
 * the median length in microseconds of the gaps that it saw in the second half of its run. Under a
 * profiler that samples more often than the kernel ticks, that is what one sample costs it.
 */
#include <stdio.h>

#include "tests/workloads/workload.h"

#define DEPTH 400
#define SHORTEST_GAP 3e-6
#define GAPS_MAX 100000

static double gaps[GAPS_MAX];
static size_t gap_count;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static FRAME void watch(double seconds)
{
	double start = now(), last = start;

	while (last - start < seconds) {
		double time = now();

		if (time - last > SHORTEST_GAP && time - start > seconds / 2 &&
		    gap_count < GAPS_MAX)
			gaps[gap_count++] = time - last;
		last = time;
	}
}

static FRAME void descend(int depth, double seconds)
{
	volatile char padding[80];

	padding[0] = 0;
	if (depth)
		descend(depth - 1, seconds);
	else
		watch(seconds);
	padding[1] = padding[0];
}

static int shorter_first(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
	descend(DEPTH, seconds_argument(argc, argv));
	qsort(gaps, gap_count, sizeof(*gaps), shorter_first);
	printf("gap %.2f\n", gaps[gap_count / 2] * 1e6);
	return 0;
}
