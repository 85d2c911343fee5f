/*
 * Work that a timer or a ring can miss. Each mode prints "ready", waits for a line or the end of
 * its input, and at the end prints the CPU time of its functions, as "NAME MILLISECONDS".
 *
 *   threads SECONDS CHILD_US PARENT_US   parent_work between threads that run child_work
 *   processes SECONDS CHILD_US PARENT_US the same with processes
 *   hopping THREADS US                   each runs child_work once on CPU 0, and once on CPU 1
 *   in-step SECONDS HERTZ                child_work for 30 % of each cycle, then parent_work
 *   kernel SECONDS                       half in parent_work, and half in system calls
 *   switching SECONDS                    two threads pass a byte, while four wake now and then,
 *                                        and one more sleeps for the last 40 %
 *   faults COUNT                         touch_pages faults in that many pages
 *   bursts COUNT                         the same under first_faults, and after a second line
 *                                        of input, under that again and under more_faults
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

struct totals {
	atomic_long child, parent; /* nanoseconds */
};

static struct totals *totals;
static double child_seconds;

/* Unlike the CPU's clock, this one is read without a system call. */
static double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void work_until(double end, atomic_long *total)
{
	double start = cpu_seconds();

	while (seconds_now() < end)
		SPIN(2000);
	*total += (long)((cpu_seconds() - start) * 1e9);
}

FRAME static void child_work(double end)
{
	work_until(end, &totals->child);
}

FRAME static void parent_work(double end)
{
	work_until(end, &totals->parent);
}

static void *run_child(void *unused)
{
	child_work(seconds_now() + child_seconds);
	return unused;
}

static void start_children(int as_processes, double seconds, double parent_seconds)
{
	unsigned seed = 1;

	for (pthread_t thread; (double)(totals->child + totals->parent) < seconds * 1e9;) {
		if (!as_processes) {
			pthread_create(&thread, NULL, run_child, NULL);
			pthread_join(thread, NULL);
		} else if (fork() == 0) {
			run_child(NULL);
			_exit(0);
		} else {
			wait(NULL);
		}

		/* A steady cycle can fall into step with the timer, which is in-step's subject. */
		parent_work(seconds_now() +
			    parent_seconds * (0.8 + 0.4 * rand_r(&seed) / RAND_MAX));
	}
}

static void *hop(void *unused)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		cpu_set_t only;

		CPU_ZERO(&only);
		CPU_SET(cpu, &only);
		sched_setaffinity(0, sizeof(only), &only);
		run_child(NULL);
	}
	pause();
	return unused;
}

static void start_hopping(long count)
{
	for (pthread_t thread; count-- > 0;) {
		pthread_create(&thread, NULL, hop, NULL);
		usleep((useconds_t)(child_seconds * 2e6));
	}
	usleep(50000);
}

static void keep_in_step(double seconds, double hertz)
{
	double start = seconds_now();

	for (long cycle = 0; (double)(totals->child + totals->parent) < seconds * 1e9; cycle++) {
		child_work(start + ((double)cycle + 0.3) / hertz);
		parent_work(start + ((double)cycle + 1) / hertz);
	}
}

static void share_with_kernel(double seconds)
{
	static char bytes[1 << 20];
	int zeros = open("/dev/zero", O_RDONLY);

	while ((double)totals->parent < seconds / 2 * 1e9)
		parent_work(seconds_now() + 0.01);
	while (cpu_seconds() < seconds && read(zeros, bytes, sizeof(bytes)) > 0)
		continue;
}

static int there[2], back[2];

static void *echo(void *unused)
{
	for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
		continue;
	return unused;
}

static void *wake_now_and_then(void *unused)
{
	while (usleep(20000) == 0)
		continue;
	return unused;
}

static void *late_sleeper(void *unused)
{
	pthread_setname_np(pthread_self(), "late");
	pause();
	return unused;
}

static void pass_bytes(double seconds)
{
	double end = seconds_now() + seconds;
	pthread_t thread;
	char byte = 0, has_sleeper = 0;

	if (pipe(there) < 0 || pipe(back) < 0)
		exit(1);
	pthread_create(&thread, NULL, echo, NULL);
	for (int i = 0; i < 4; i++)
		pthread_create(&thread, NULL, wake_now_and_then, NULL);
	while (seconds_now() < end && write(there[1], &byte, 1) == 1 &&
	       read(back[0], &byte, 1) == 1)
		if (!has_sleeper && seconds_now() > end - seconds * 0.4)
			has_sleeper = !pthread_create(&thread, NULL, late_sleeper, NULL);
}

FRAME static void touch_pages(long count)
{
	size_t page = (size_t)getpagesize(), size = (size_t)count * page;
	volatile char *memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)memory, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += page)
		memory[at] = 1;
}

FRAME static void descend(int depth, long count)
{
	char locals[300];

	__asm__ volatile("" : : "r"(locals) : "memory");
	if (depth)
		descend(depth - 1, count);
	else
		touch_pages(count);
	NO_TAIL_CALL();
}

FRAME static void first_faults(long count)
{
	descend(3, count);
	totals->parent++; /* so that the two are not merged */
}

FRAME static void more_faults(long count)
{
	descend(3, count);
	totals->child++;
}

static void await_start(void)
{
	puts("ready");
	fflush(stdout);
	getchar();
}

static void take_bursts(long count)
{
	for (volatile int turn = 0; turn < 2; turn++) {
		first_faults(count);
		if (!turn)
			await_start();
	}
	more_faults(count);
}

int main(int argc, char **argv)
{
	double numbers[3] = {0};
	const char *mode = argc > 1 ? argv[1] : "";
	struct timespec all;

	for (int i = 0; i < 3 && i + 2 < argc; i++)
		numbers[i] = strtod(argv[i + 2], NULL);
	child_seconds = numbers[1] / 1e6;
	totals = mmap(NULL, sizeof(*totals), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	await_start();
	if (!strcmp(mode, "threads") || !strcmp(mode, "processes"))
		start_children(mode[0] == 'p', numbers[0], numbers[2] / 1e6);
	else if (!strcmp(mode, "hopping"))
		start_hopping((long)numbers[0]);
	else if (!strcmp(mode, "in-step"))
		keep_in_step(numbers[0], numbers[1]);
	else if (!strcmp(mode, "kernel"))
		share_with_kernel(numbers[0]);
	else if (!strcmp(mode, "switching"))
		pass_bytes(numbers[0]);
	else if (!strcmp(mode, "faults"))
		touch_pages((long)numbers[0]);
	else if (!strcmp(mode, "bursts"))
		take_bursts((long)numbers[0]);
	else
		return 2;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &all);
	printf("child_work %ld\nparent_work %ld\nprocess %ld\n", totals->child / 1000000,
	       totals->parent / 1000000, all.tv_sec * 1000 + all.tv_nsec / 1000000);
	return 0;
}
