/* named SECONDS [copy|clock|kernel]: by default, main > outer > middle > inner, two inlined. */
#include <string.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

#define INLINED inline __attribute__((always_inline))

static INLINED void inner(long rounds)
{
	SPIN(rounds); /* the line in inner */
}

static INLINED void middle(long rounds)
{
	inner(rounds + 1); /* the line in middle */
	inner(rounds / 2); /* the line in middle */
}

/* Exported, and just before a function that is not: ignoring sizes would name both after it. */
FRAME int exported(int value);

FRAME int exported(int value)
{
	return value + 1;
}

static FRAME void outer(long rounds)
{
	middle(rounds); /* the line in outer */
}

static FRAME void copy(void)
{
	static char from[1 << 20], to[1 << 20];
	volatile size_t size = sizeof(from);

	for (int i = 0; i < 20; i++) {
		memcpy(to, from, size);
		__asm__ volatile("" : : "r"(to), "r"(from) : "memory");
	}
}

static FRAME void read_clock(void)
{
	struct timespec now;

	for (int i = 0; i < 20000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

static FRAME void enter_kernel(void)
{
	for (int i = 0; i < 2000; i++)
		getppid();
}

#ifdef UNUSED_CODE
/* For the linker to discard. Its size exceeds the address of the first code that is kept. */
void unused(volatile int *number);

#define TIMES_8(code) code code code code code code code code

void unused(volatile int *number)
{
	TIMES_8(TIMES_8(TIMES_8(TIMES_8(*number += 1;)))) /* the line in unused */
}
#endif

int main(int argc, char **argv)
{
	const char *mode = argc > 2 ? argv[2] : "";
	double end = cpu_seconds() + seconds_argument(argc, argv);

	while (cpu_seconds() < end) {
		if (strcmp(mode, "copy") == 0)
			copy();
		else if (strcmp(mode, "clock") == 0)
			read_clock();
		else if (strcmp(mode, "kernel") == 0)
			enter_kernel();
		else
			outer(exported(1000000));
	}
	return 0;
}
