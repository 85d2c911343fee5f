/* Time, always in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* The clock of live records' timestamps. */
static inline uint64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

static inline struct timespec to_timespec(uint64_t duration)
{
	return (struct timespec){(time_t)(duration / SECOND), (long)(duration % SECOND)};
}

static inline void clock_sleep(uint64_t duration)
{
	struct timespec length = to_timespec(duration);

	nanosleep(&length, NULL);
}

static inline double to_seconds(uint64_t nanoseconds)
{
	return (double)nanoseconds / (double)SECOND;
}
