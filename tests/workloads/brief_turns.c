/*
 * brief_turns SECONDS HOW DEPTH [LEAST]: two callers take turns above DEPTH frames of 1 KiB, or a
 * random number from LEAST. `often` works for 5 ms in `often_leaf`, and `seldom` for 1 ms in
 * `seldom_leaf`. HOW is "call", "random" for a random order, "longjmp" to leave by that, "thread"
 * or "fiber" to take each turn on a new one, "alone" for no `seldom`, or "first" for `at_first`
 * to call `often_leaf` for 40 ms, and sleep there, before `often` does.
 */
#include <pthread.h>
#include <setjmp.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

#define FIRST_TURNS 8

/* In microseconds. A profiler that starts late can still read the stack, but takes no sample. */
#define FIRST_SLEEP 200000

typedef void action(void);

static const char *how;
static int depth, sleeps;
static jmp_buf turn_start;
static volatile int turns[2];

#define CALLER(name, seconds, number)                                                              \
	static FRAME void name##_leaf(void)                                                        \
	{                                                                                          \
		for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;)                 \
			SPIN(50000);                                                               \
		if (sleeps)                                                                        \
			usleep(FIRST_SLEEP);                                                       \
		if (!strcmp(how, "longjmp"))                                                       \
			longjmp(turn_start, 1);                                                    \
	}                                                                                          \
	static FRAME void name(void)                                                               \
	{                                                                                          \
		descend(depth, name##_leaf);                                                       \
		turns[number]++;                                                                   \
	}

static FRAME void descend(int left, action *leaf)
{
	char locals[1000];

	__asm__ volatile("" : : "r"(locals) : "memory");
	if (left > 1)
		descend(left - 1, leaf);
	else
		leaf();
	NO_TAIL_CALL();
}

CALLER(often, 0.005, 0)
CALLER(seldom, 0.001, 1)

static FRAME void at_first(void)
{
	descend(depth, often_leaf);
	turns[1]++;
}

static action *volatile next;

static void *run_thread(void *unused)
{
	next();
	return unused;
}

static FRAME void take_turn(void)
{
	static char fiber_stack[1 << 20];
	ucontext_t fiber, back;
	pthread_t thread;

	if (!strcmp(how, "thread")) {
		pthread_create(&thread, NULL, run_thread, NULL);
		pthread_join(thread, NULL);
	} else if (!strcmp(how, "fiber")) {
		getcontext(&fiber);
		fiber.uc_stack = (stack_t){.ss_sp = fiber_stack, .ss_size = sizeof(fiber_stack)};
		fiber.uc_link = &back;
		makecontext(&fiber, next, 0);
		swapcontext(&back, &fiber);
	} else if (!setjmp(turn_start)) {
		next();
	}
}

int main(int argc, char **argv)
{
	if (argc < 4)
		return 2;

	int most = atoi(argv[3]), least = argc > 4 ? atoi(argv[4]) : most;
	double seconds = seconds_argument(argc, argv);

	how = argv[2];
	for (long turn = 0; 0.003 * (double)turn < seconds; turn++) {
		long choice = !strcmp(how, "random") ? random() : turn;

		next = choice % 2 && strcmp(how, "alone") != 0 ? seldom : often;
		if (!strcmp(how, "first")) {
			next = turn < FIRST_TURNS ? at_first : often;
			sleeps = turn == FIRST_TURNS - 1;
		}
		depth = least + (int)(random() % (most - least + 1));
		take_turn();
	}
	return 0;
}
