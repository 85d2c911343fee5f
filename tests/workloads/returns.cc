/* returns MODE: functions whose calls end in awkward ways. It fails if one returns wrongly. */
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#define APART extern "C" __attribute__((noipa))

static ucontext_t scheduler, fibers[2];
static volatile int calls;

APART int identity(int value)
{
	calls = calls + 1;
	return value;
}

APART int yield(int fiber)
{
	swapcontext(&fibers[fiber], &scheduler);
	return identity(fiber);
}

template <int fiber> static void run_fiber()
{
	while (yield(fiber) == fiber)
		;
	_exit(3);
}

static void switch_fibers()
{
	static char stacks[2][1 << 16];

	for (int i = 0; i < 2; i++) {
		getcontext(&fibers[i]);
		fibers[i].uc_stack.ss_sp = stacks[i];
		fibers[i].uc_stack.ss_size = sizeof(stacks[i]);
		makecontext(&fibers[i], i ? run_fiber<1> : run_fiber<0>, 0);
	}
	for (int i = 0; i < 20; i++)
		swapcontext(&scheduler, &fibers[i % 2]);
}

APART void imported(int microseconds)
{
	usleep(microseconds + calls);
}

APART int computed(int (*callee)(int), int value)
{
	return value % 2 ? callee(value) : value;
}

#define CASE(n)                                                                                    \
	case n:                                                                                    \
		return numbered<n>();

template <int n> __attribute__((noipa)) static int numbered()
{
	return calls + n;
}

APART int many_exits(int value)
{
	switch (value) {
		CASE(0) CASE(1) CASE(2) CASE(3) CASE(4)
	}
	return -1;
}

APART void never_returns()
{
	_exit(0);
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "fibers") == 0)
		switch_fibers();
	for (int i = 0; i < 10; i++) {
		imported(100);
		computed(identity, i);
		many_exits(i);
	}
	never_returns();
}
