/* split SECONDS: spends 60, 30 and 10 % of its time in one leaf, under three callers. */
#include "tests/workloads/workload.h"

#define UNIT 173000L

static FRAME void leaf(long rounds)
{
	SPIN(rounds);
}

static FRAME void caller_60(void)
{
	leaf(6 * UNIT);
	NO_TAIL_CALL();
}

static FRAME void caller_30(void)
{
	leaf(3 * UNIT);
	NO_TAIL_CALL();
}

static FRAME void caller_10(void)
{
	leaf(UNIT);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	double seconds = seconds_argument(argc, argv);

	while (cpu_seconds() < seconds) {
		caller_60();
		caller_30();
		caller_10();
	}
	return 0;
}
