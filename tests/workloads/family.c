/*
 * family MODE [NUMBER]: processes and threads to attach to. Each mode prints "ready" once it is
 * set up, and those that work for a set time start when a byte comes on standard input.
 *
 *   tree      a parent and a child, which then start a thread and another child
 *   pair      two busy threads; it prints the id of the second before "ready"
 *   headless  a busy thread, whose main thread has exited
 *   crowd N   N sleeping threads, and a busy one that is started last
 *   breed     a stream of short threads, each of which takes a known number of page faults
 *   dive N    N page faults, under a stack that is deep and shallow by turns
 *   flood N   N page faults, under a deep stack and with no pause
 *   churn N   maps code N times, and then starts a busy child
 */
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

#define WORK_TIME 0.1
#define FAULTS_EACH 10

static int number;

#define WORKER(name, seconds)                                                                      \
	static FRAME void *name(void *unused)                                                      \
	{                                                                                          \
		for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;)                 \
			SPIN(200000);                                                              \
		return unused;                                                                     \
	}

WORKER(in_parent, WORK_TIME)
WORKER(in_old_child, WORK_TIME)
WORKER(in_new_child, WORK_TIME)
WORKER(in_new_thread, WORK_TIME)
WORKER(in_first, 60)
WORKER(in_second, 60)

static void ready(void)
{
	puts("ready");
	fflush(stdout);
}

static void await_byte(void)
{
	char byte;

	if (read(STDIN_FILENO, &byte, 1) != 1)
		exit(1);
}

static pthread_t start(void *(*run)(void *))
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 * 1024);
	if (pthread_create(&thread, &small, run, NULL))
		exit(1);
	return thread;
}

static void run_new_child(void)
{
	if (fork() == 0) {
		in_new_child(NULL);
		_exit(0);
	}
	while (wait(NULL) > 0)
		;
}

static void tree(void)
{
	if (fork() == 0) {
		await_byte();
		in_old_child(NULL);
		_exit(0);
	}
	ready();
	await_byte();
	in_parent(NULL);
	pthread_join(start(in_new_thread), NULL);
	run_new_child();
}

static void *second(void *unused)
{
	printf("%d\n", gettid());
	ready();
	return in_second(unused);
}

static FRAME void pair(void)
{
	start(second);
	in_first(NULL);
	NO_TAIL_CALL();
}

static void headless(void)
{
	start(in_second);
	ready();
	pthread_exit(NULL);
}

static void *sleep_for_ever(void *unused)
{
	pause();
	return unused;
}

static void crowd(void)
{
	for (int i = 0; i < number; i++)
		start(sleep_for_ever);
	start(in_second);
	ready();
	pause();
}

static FRAME void touch(volatile char *page)
{
	*page = 1;
}

static FRAME void take_faults(int count)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 0; i < count; i++) {
		touch(page);
		madvise(page, 1, MADV_DONTNEED);
	}
	munmap(page, 1);
}

static void *live_briefly(void *unused)
{
	usleep(150000);
	take_faults(FAULTS_EACH);
	return unused;
}

static void *breed_for_ever(void *unused)
{
	for (;; usleep(500))
		pthread_detach(start(live_briefly));
	return unused;
}

static void breed(void)
{
	start(breed_for_ever);
	usleep(200000);
	ready();
	pause();
}

static FRAME void descend(int depth)
{
	volatile char room[1000];

	room[0] = room[sizeof(room) - 1] = 0;
	if (depth)
		descend(depth - 1);
	else
		take_faults(FAULTS_EACH);
	NO_TAIL_CALL();
}

static bool parent_is_busy(void)
{
	char text[256];
	bool busy = false;
	glob_t threads;

	snprintf(text, sizeof(text), "/proc/%d/task/*/stat", getppid());
	if (glob(text, 0, NULL, &threads) != 0)
		return false;
	for (size_t i = 0; i < threads.gl_pathc && !busy; i++) {
		int fd = open(threads.gl_pathv[i], O_RDONLY);
		ssize_t size = read(fd, text, sizeof(text));

		busy = size > 0 && memmem(text, (size_t)size, ") R ", 4);
		close(fd);
	}
	globfree(&threads);
	return busy;
}

/* A ring holds some 25 ms of a dive, and a hypervisor can hold the profiler's CPU for longer. */
static void let_parent_catch_up(void)
{
	static int busy_checks;

	busy_checks = parent_is_busy() ? busy_checks + 1 : 0;
	while (busy_checks >= 8 && parent_is_busy())
		usleep(1000);
}

static void dive(void)
{
	for (int done = 0; done < number; done += FAULTS_EACH) {
		descend(done * 4 / number % 2 ? 40 : 1);
		usleep(1000);
		let_parent_catch_up();
	}
}

static void flood(void)
{
	for (int done = 0; done < number; done += FAULTS_EACH)
		descend(20);
}

static void churn(void)
{
	int fd = open("/proc/self/exe", O_RDONLY);

	ready();
	await_byte();
	for (int i = 0; i < number; i++)
		munmap(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0), 1);
	if (fork() == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		ready();
		in_second(NULL);
	}
	pause();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {{"tree", tree},   {"pair", pair}, {"headless", headless}, {"crowd", crowd},
		     {"breed", breed}, {"dive", dive}, {"flood", flood},       {"churn", churn}};

	number = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) == 0) {
			modes[i].run();
			return 0;
		}
	}
	return 2;
}
