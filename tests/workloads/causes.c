/*
 * Causes events a known number of times, from known callers: "causes MODE [wait]". With "wait" it
 * says "ready", and starts when a line comes on standard input.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define PAGE 4096

volatile long counter;
static jmp_buf escape;

/* Slow enough that no ring overflows, however slow the profiler's build. */
static void breathe(void)
{
	usleep(100);
}

FRAME void touch(long pages)
{
	char *memory = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	for (long page = 0; page < pages; page++)
		memory[page * PAGE] = 1;
	munmap(memory, pages * PAGE);
	NO_TAIL_CALL();
}

FRAME void emit(long bytes)
{
	static const char zeros[PAGE];
	static int sink;

	sink = sink ?: open("/dev/null", O_WRONLY);
	if (write(sink, zeros, bytes) != bytes)
		exit(1);
}

FRAME void bump(long times)
{
	for (; times > 0; times--)
		counter = times;
}

FRAME void doze(long milliseconds)
{
	usleep(milliseconds * 1000);
	NO_TAIL_CALL();
}

/* It leaves by a jump, so it ends at its callee's return. */
FRAME void delegate(long milliseconds)
{
	doze(milliseconds + counter);
}

FRAME void descend(long depth)
{
	usleep(1000);
	if (depth > 1)
		descend(depth - 1);
	NO_TAIL_CALL();
}

FRAME void bail_out(long amount)
{
	if (amount > 1)
		longjmp(escape, 1);
}

FRAME void measure(long amount)
{
	static const char *volatile text = "some text";

	counter = amount + strlen(text);
}

/* It returns on another CPU than it was called on. */
FRAME void hop(long amount)
{
	cpu_set_t other;

	(void)amount;
	CPU_ZERO(&other);
	CPU_SET(!sched_getcpu(), &other);
	sched_setaffinity(0, sizeof(other), &other);
	NO_TAIL_CALL();
}

FRAME void spin(long amount)
{
	SPIN(amount * 2000000);
}

/* Each calls `action` 20 times, the second with three times the amount. */

FRAME void light(void (*action)(long))
{
	for (int i = 0; i < 20; i++, breathe())
		action(1);
}

FRAME void heavy(void (*action)(long))
{
	for (volatile int i = 0; i < 20; i++, breathe())
		if (!setjmp(escape))
			action(3);
}

FRAME void *in_thread(void *unused)
{
	light(bump);
	NO_TAIL_CALL();
	return unused;
}

FRAME int in_child(void)
{
	heavy(bump);
	NO_TAIL_CALL();
	return 0;
}

FRAME void spawn(long rounds)
{
	pthread_t thread;
	int status = 1;

	bump(rounds);
	if (pthread_create(&thread, NULL, in_thread, NULL) != 0 || pthread_join(thread, NULL) != 0)
		exit(3);

	pid_t child = fork();

	if (child == 0)
		_exit(in_child());
	if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
		exit(4);
	puts("spawned");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*action)(long);
	} modes[] = {{"touch", touch},	     {"emit", emit},
		     {"bump", bump},	     {"doze", doze},
		     {"spin", spin},	     {"delegate", delegate},
		     {"bail_out", bail_out}, {"descend", descend},
		     {"measure", measure},   {"hop", hop}};

	if (argc > 2 && (puts("ready") < 0 || fflush(stdout) != 0 || getchar() == EOF))
		return 1;
	if (argc > 1 && strcmp(argv[1], "spawn") == 0)
		spawn(1);
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) != 0)
			continue;
		light(modes[i].action);
		heavy(modes[i].action);
	}
	return 0;
}
