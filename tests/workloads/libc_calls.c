/*
 * libc_calls SECONDS KIND: main > KIND, which spends its time in the C library. `in_thread` runs
 * `prints` in another thread, `in_handler` does so in a signal handler, and `sleeps` only waits.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

static char from[1 << 16], to[1 << 16];
static double seconds;

static FRAME void copies(void)
{
	for (size_t i = 0; i < 100; i++) {
		memcpy(to, from, sizeof(to) - i);
		NO_TAIL_CALL();
	}
}

static FRAME void prints(void)
{
	for (int i = 0; i < 1000; i++)
		snprintf(to, 99, "%f %s %#x", i * 1.1, "text", i);
}

static FRAME int compare(const void *a, const void *b)
{
	return memcmp(a, b, 4);
}

static FRAME void sorts(void)
{
	for (size_t i = 0; i < sizeof(to); i++)
		to[i] = (char)(i * i >> 3);
	qsort(to, sizeof(to) / 32, 4, compare);
	NO_TAIL_CALL();
}

static FRAME void sleeps(void)
{
	usleep((useconds_t)(seconds * 1e6));
	exit(0);
}

static FRAME void *thread_main(void *unused)
{
	while (cpu_seconds() < seconds)
		prints();
	return unused;
}

static FRAME void in_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, thread_main, NULL);
	pthread_join(thread, NULL);
	exit(0);
}

static FRAME void handler(int number)
{
	(void)number;
	prints();
	NO_TAIL_CALL();
}

static FRAME void in_handler(void)
{
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
	raise(SIGUSR1);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*function)(void);
	} kinds[] = {{"copies", copies},       {"prints", prints},	   {"sorts", sorts},
		     {"in_thread", in_thread}, {"in_handler", in_handler}, {"sleeps", sleeps}};

	seconds = seconds_argument(argc, argv);
	for (size_t i = 0; argc > 2 && i < sizeof(kinds) / sizeof(*kinds); i++)
		while (strcmp(argv[2], kinds[i].name) == 0 && cpu_seconds() < seconds)
			kinds[i].function();
	return 0;
}
