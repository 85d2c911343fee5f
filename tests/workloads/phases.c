/* phases SECONDS SECONDS: so much CPU time in untouched, and so much in edited, in many turns. */
#include "tests/workloads/workload.h"

#define TURNS 20

static FRAME void untouched(double until)
{
	while (cpu_seconds() < until)
		SPIN(100000); /* untouched's line */
}

static FRAME void edited(double until)
{
	while (cpu_seconds() < until)
		SPIN(100000); /* edited's line */
}

static FRAME void dispatch(void (*phase)(double), double until)
{
	phase(until);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	double first = seconds_argument(argc, argv) / TURNS;
	double second = seconds_argument(argc - 1, argv + 1) / TURNS, until = cpu_seconds();

	for (int turn = 0; turn < TURNS; turn++) {
		dispatch(untouched, until += first); /* the call for untouched */
		dispatch(edited, until += second);   /* the call for edited */
	}
	return 0;
}
