/* opposite_threads SECONDS: two threads run three functions for so long each, in opposite order. */
#include <pthread.h>

#include "tests/workloads/workload.h"

static double seconds;

#define PHASE(name)                                                                                \
	static FRAME void name(void)                                                               \
	{                                                                                          \
		for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)                   \
			SPIN(100000);                                                              \
	}

PHASE(first)
PHASE(second)
PHASE(third)

static void *run(void *is_backward)
{
	pthread_setname_np(pthread_self(), is_backward ? "backward" : "forward");
	(is_backward ? third : first)();
	second();
	(is_backward ? first : third)();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t forward, backward;

	seconds = seconds_argument(argc, argv);
	pthread_create(&forward, NULL, run, NULL);
	pthread_create(&backward, NULL, run, &backward);
	pthread_join(forward, NULL);
	pthread_join(backward, NULL);
	return 0;
}
