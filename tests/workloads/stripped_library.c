/*
 * With -DLIBRARY, a library to be stripped, in which `compress` calls two static functions and the
 * second calls back. Otherwise its program: main > compress > (two) > callback.
 */
#include "tests/workloads/workload.h"

void compress(void (*callback)(void));

#ifdef LIBRARY
static FRAME void match(void (*callback)(void))
{
	SPIN(300000);
	callback();
	NO_TAIL_CALL();
}

static FRAME void fill(void (*callback)(void))
{
	SPIN(300000);
	match(callback);
	NO_TAIL_CALL();
}

void compress(void (*callback)(void))
{
	fill(callback);
	NO_TAIL_CALL();
}
#else
static FRAME void callback(void)
{
	SPIN(300000);
}

int main(int argc, char **argv)
{
	while (cpu_seconds() < seconds_argument(argc, argv))
		compress(callback);
	return 0;
}
#endif
