/* For -fsplit-stack: two callers take turns above the same chain of stack segments. */
#include "workload.h"

#define DEPTH 6

FRAME static void first_leaf(void)
{
	SPIN(1000000);
}

FRAME static void second_leaf(void)
{
	SPIN(1000000);
}

FRAME static void down(int depth, void (*leaf)(void))
{
	volatile char pad[20000];

	pad[0] = 0;
	if (depth)
		down(depth - 1, leaf);
	else
		leaf();
	pad[1] = pad[0];
}

FRAME static void first(void)
{
	down(DEPTH - 1, first_leaf);
	NO_TAIL_CALL();
}

FRAME static void second(void)
{
	down(DEPTH - 1, second_leaf);
	NO_TAIL_CALL();
}

/* Otherwise a function that calls the C library gets a large segment, which all would reuse. */
FRAME __attribute__((no_split_stack)) static int has_time(int argc, char **argv)
{
	return cpu_seconds() < seconds_argument(argc, argv);
}

int main(int argc, char **argv)
{
	while (has_time(argc, argv)) {
		first();
		second();
	}
}
