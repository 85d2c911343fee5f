/* What the workloads share, so that their call chains are known by construction. */
#pragma once

#include <stdlib.h>
#include <time.h>

/* A function that keeps its own name and frame: not inlined, cloned or merged with its twin. */
#ifdef __clang__
#define FRAME __attribute__((noinline, used))
#else
#define FRAME __attribute__((noipa))
#endif

/* After a call, keeps it from becoming a jump. */
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

/* Burns CPU in the calling function itself, about a nanosecond a round or less. */
#define SPIN(rounds)                                                                               \
	do {                                                                                       \
		for (long left_ = (rounds); left_ > 0; left_--)                                    \
			__asm__ volatile("" : "+r"(left_));                                        \
	} while (0)

/* Workloads run for an amount of CPU time, so a busy machine gives as many samples. */
static inline double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline double seconds_argument(int argc, char **argv)
{
	return argc > 1 ? strtod(argv[1], NULL) : 1;
}
