/*
 * Copies of this file, under different names, make one program whose static functions have the same
 * names. Each is built with -DENTRY=first or second, and the first also with -DWITH_MAIN.
 */
#include "tests/workloads/workload.h"

#ifndef INLINED_ROUNDS
#define INLINED_ROUNDS 400000
#endif

static volatile long sink;

__attribute__((cold, noinline)) static void rare(void)
{
	sink++;
}

/* gcc splits off a cold part, and clones it for its constant argument. */
__attribute__((noinline)) static void outlined(long rounds)
{
	if (sink != -1) {
		rare();
		SPIN(rounds);
	}
	SPIN(rounds);
}

static inline __attribute__((always_inline)) void inlined(void)
{
	SPIN(INLINED_ROUNDS);
}

FRAME double ENTRY(void)
{
	double (*volatile from_header)(void) = cpu_seconds;

	outlined(200000);
	inlined();
	return from_header();
}

#ifdef WITH_MAIN
double second(void);

/* Calls `first` 100 times and `second` 200 times. */
int main(void)
{
	for (int i = 0; i < 100; i++)
		sink = (long)(first() + second() + second());
	return 0;
}
#endif
