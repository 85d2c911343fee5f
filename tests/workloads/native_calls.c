/* A library for Python's ctypes: two functions that only take time, and one that calls back. */
#include <stdint.h>
#include <time.h>

/* Reading the clock takes far less than this, so a longer step is a pause. */
#define SHORTEST_PAUSE 2000

/* Nanoseconds in the spin functions, and the part of that in which the thread did not run. */
static uint64_t spun, paused;

static inline __attribute__((always_inline)) uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* The time varies by half either way, or the calls could fall in step with the samples. */
static inline __attribute__((always_inline)) void spin(int microseconds)
{
	uint64_t start = now(), last = start;
	uint64_t length =
		(uint64_t)microseconds * (500 + (start * 0x9e3779b97f4a7c15 >> 32) % 1000);

	while (last - start < length) {
		uint64_t step = now() - last;

		paused += step >= SHORTEST_PAUSE ? step : 0;
		last += step;
	}
	spun += last - start;
}

/* Their results differ, so that the compiler does not merge them. */
int spin_left(int microseconds)
{
	spin(microseconds);
	return 0;
}

int spin_right(int microseconds)
{
	spin(microseconds);
	return 1;
}

int paused_per_million(void)
{
	return spun ? (int)(1e6 * (double)paused / (double)spun) : 0;
}

int call_back(void (*function)(void))
{
	function();
	return 0;
}
