/* many_stacks SECONDS: recurses along random paths, so that nearly every sample is a new stack. */
#include "tests/workloads/workload.h"

static FRAME void right(int depth);

static FRAME void left(int depth)
{
	if (depth)
		(random() & 1 ? left : right)(depth - 1);
	SPIN(depth ? 1 : 100000);
}

static FRAME void right(int depth)
{
	if (depth)
		(random() & 1 ? left : right)(depth - 1);
	SPIN(depth ? 2 : 100000);
}

int main(int argc, char **argv)
{
	double end = cpu_seconds() + seconds_argument(argc, argv);

	while (cpu_seconds() < end)
		left(100);
	return 0;
}
