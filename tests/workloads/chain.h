/* The chain outer, middle, leaf, for a workload to run in whatever setting it is about. */
#pragma once

#include "tests/workloads/workload.h"

static FRAME void leaf(void)
{
	SPIN(1000000);
}

static FRAME void middle(void)
{
	volatile char locals[200];

	locals[0] = 0;
	leaf();
	locals[1] = locals[0];
}

/* Runs for this much more CPU time. */
static FRAME void outer(double seconds)
{
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		middle();
}
