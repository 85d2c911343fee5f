/*
 * no_tables SECONDS: main > framed > between > crunch. With -DLIBRARY it is crunch alone, to be
 * built with no unwind tables. Only `framed` sets the frame pointer, so that leads past `between`.
 */
#include "tests/workloads/workload.h"

void crunch(void);

#ifdef LIBRARY

void crunch(void)
{
	volatile char locals[200];

	locals[0] = 0;
	SPIN(1000000 + locals[0]);
}

#else

static FRAME void between(void)
{
	crunch();
	NO_TAIL_CALL();
}

static FRAME void framed(void)
{
	__asm__ volatile("" : : "r"(__builtin_frame_address(0)));
	between();
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	while (cpu_seconds() < seconds_argument(argc, argv))
		framed();
	return 0;
}

#endif
