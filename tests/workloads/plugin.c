/* A library whose one entry calls NAME, through a frame of FRAME_SIZE bytes. */
#include "tests/workloads/workload.h"

#ifndef FRAME_SIZE
#define FRAME_SIZE 64
#endif

static FRAME void NAME(long rounds)
{
	SPIN(rounds);
}

FRAME void plugin(long rounds);

void plugin(long rounds)
{
	volatile char locals[FRAME_SIZE];

	locals[0] = 0;
	NAME(rounds);
	locals[1] = locals[0];
}
