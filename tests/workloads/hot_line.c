/* hot_line SECONDS: nearly all of its time is on one line, which one call leads to. */
#include "tests/workloads/workload.h"

static FRAME void grind(void)
{
	SPIN(20000);
	SPIN(980000); /* the hot line */
}

int main(int argc, char **argv)
{
	double seconds = seconds_argument(argc, argv);

	while (cpu_seconds() < seconds)
		grind(); /* the hot call */
	return 0;
}
