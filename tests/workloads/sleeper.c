/*
 * sleeper MODE [SECONDS]: waits whose lengths are known. It prints what it measured, in
 * microseconds, as lines of "name time".
 *
 *   mixed      75 % of its time in a few long sleeps, and 25 % in many short ones
 *   wall       two threads that work, sleep and hop between CPUs
 *   stuck      one wait that never ends
 *   restless   waits for a byte on standard input, then runs as ping-pong, and then as stuck
 *   crowded    two busy threads on one CPU
 *   deep       many short waits, and a few long ones under a large frame
 *   exec       a second thread executes sleep(1)
 *   ping-pong  two threads that wake each other as fast as they can, one from two places
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

static double seconds;
static int there[2], back[2];

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void print_time(const char *name, double time)
{
	printf("%s %.0f\n", name, time * 1e6);
}

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

/* Adds the time that the statement spends off the CPU. */
#define MEASURE(total, statement)                                                                  \
	do {                                                                                       \
		double before_ = now() - cpu_seconds();                                            \
		statement;                                                                         \
		(total) += now() - cpu_seconds() - before_;                                        \
	} while (0)

static FRAME void long_sleep(void)
{
	usleep((useconds_t)(seconds * 0.25e6));
	NO_TAIL_CALL();
}

static FRAME void short_sleeps(void)
{
	for (double end = now() + seconds / 12; now() < end;)
		usleep(500);
}

static FRAME void mixed(void)
{
	double in_long = 0, in_short = 0;

	for (int i = 0; i < 3; i++) {
		MEASURE(in_long, long_sleep());
		MEASURE(in_short, short_sleeps());
	}
	print_time("long", in_long);
	print_time("short", in_short);
}

static FRAME void work(void)
{
	SPIN(2000000);
}

static FRAME void *hop(void *name)
{
	double start = now();

	prctl(PR_SET_NAME, name);
	for (int round = 0; now() < start + seconds; round++) {
		move_to(round % 2);
		work();
		for (int i = 0; i < 2000; i++)
			getppid();
		usleep(round % 8 ? 1000 : 20000);
	}
	print_time(name, now() - start);
	return NULL;
}

static FRAME void stuck(void)
{
	puts("ready");
	fflush(stdout);
	pause();
	NO_TAIL_CALL();
}

static FRAME void *crowd(void *name)
{
	(void)name;
	while (cpu_seconds() < seconds)
		work();
	return NULL;
}

static FRAME void exchange(void)
{
	char byte = 0;

	if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
		exit(1);
}

static FRAME void often(void)
{
	for (int i = 0; i < 3; i++)
		exchange();
	NO_TAIL_CALL();
}

static FRAME void seldom(void)
{
	exchange();
	NO_TAIL_CALL();
}

static FRAME void *volley(void *name)
{
	double start = now();
	char byte;

	prctl(PR_SET_NAME, name);
	if (strcmp(name, "first") == 0) {
		while (now() < start + seconds) {
			often();
			seldom();
		}
		close(there[1]);
	} else {
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
	}
	print_time(name, now() - start);
	return NULL;
}

static void run_pair(void *(*run)(void *))
{
	static char names[2][8] = {"first", "second"};
	pthread_t threads[2];

	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, run, names[i]);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

static FRAME void restless(void)
{
	puts("ready");
	fflush(stdout);
	getchar();
	move_to(sched_getcpu());
	run_pair(volley);
	stuck();
}

static FRAME void deep_sleep(void)
{
	char locals[12000];

	memset(locals, 1, sizeof(locals));
	__asm__ volatile("" : : "r"(locals) : "memory");
	usleep(20000);
	NO_TAIL_CALL();
}

static FRAME void seldom_deep(void)
{
	for (int i = 1; i <= 6000; i++) {
		usleep(50);
		if (i % 600 == 0)
			deep_sleep();
	}
}

static void *execute(void *unused)
{
	usleep(10000);
	execlp("sleep", "sleep", "0.5", NULL);
	return unused;
}

int main(int argc, char **argv)
{
	if (argc < 2 || pipe(there) || pipe(back))
		return 2;
	seconds = seconds_argument(argc - 1, argv + 1);
	if (strcmp(argv[1], "mixed") == 0) {
		mixed();
	} else if (strcmp(argv[1], "wall") == 0) {
		run_pair(hop);
	} else if (strcmp(argv[1], "stuck") == 0) {
		stuck();
	} else if (strcmp(argv[1], "deep") == 0) {
		seldom_deep();
	} else if (strcmp(argv[1], "exec") == 0) {
		pthread_create(&(pthread_t){0}, NULL, execute, NULL);
		pause();
	} else if (strcmp(argv[1], "restless") == 0) {
		restless();
	} else {
		move_to(sched_getcpu());
		run_pair(strcmp(argv[1], "crowded") == 0 ? crowd : volley);
	}
	return 0;
}
