/*
 * beyond_copy SECONDS KIND [STAY]: stacks that the kernel's largest copy cannot hold. With
 * "alternate", two callers with equal frames take turns of STAY seconds. Only the name of the leaf
 * tells them apart: every byte of the stack between is the same. With "tail-call", the second goes
 * through an indirect jump. With "library", STAY is a library that is loaded once the stack has
 * been deep, and that the later deep stacks pass through. With "wait", it sleeps once. With
 * "shifting", the stack starts at each part of a page in turn.
 */
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "tests/workloads/chain.h"

#define DEPTH 1000
#define HUGE_FRAME (150 * 1024)

static void (*volatile bottom)(void) = middle;
static double turn_end;

static FRAME void recurse(int depth)
{
	char locals[128];

	__asm__ volatile("" : : "r"(locals) : "memory");
	if (depth > 1)
		recurse(depth - 1);
	else
		bottom();
	NO_TAIL_CALL();
}

static FRAME void touched(void)
{
	char locals[HUGE_FRAME];

	memset(locals, 1, sizeof(locals));
	__asm__ volatile("" : : "r"(locals) : "memory");
	for (int i = 0; i < 5; i++)
		middle();
	NO_TAIL_CALL();
}

static FRAME void untouched(void)
{
	char locals[HUGE_FRAME];

	__asm__ volatile("" : : "r"(locals) : "memory");
	middle();
	SPIN(1000000);
}

/* Not even the page at its stack pointer exists, so the kernel copies nothing. */
static FRAME void untouched_leaf(void)
{
	char locals[HUGE_FRAME];

	__asm__ volatile("" : : "r"(locals) : "memory");
	SPIN(3000000);
}

#define TURN(letter)                                                                               \
	static FRAME void leaf_##letter(void)                                                      \
	{                                                                                          \
		do                                                                                 \
			SPIN(200000);                                                              \
		while (cpu_seconds() < turn_end);                                                  \
	}                                                                                          \
	static FRAME void caller_##letter(void)                                                    \
	{                                                                                          \
		bottom = leaf_##letter;                                                            \
		recurse(DEPTH);                                                                    \
		NO_TAIL_CALL();                                                                    \
	}

TURN(a)
TURN(b)

static void (*volatile onward)(int depth) = recurse;

static FRAME void dispatch(int depth)
{
	onward(depth);
}

/* Its call names another function than the one that is then found under it. */
static FRAME void caller_by_jump(void)
{
	bottom = leaf_b;
	dispatch(DEPTH);
	NO_TAIL_CALL();
}

static FRAME void dive(void)
{
	while (cpu_seconds() < turn_end)
		recurse(DEPTH);
}

static FRAME void through_library(const char *path, double seconds)
{
	while (cpu_seconds() < 0.02)
		recurse(DEPTH);

	void (*call_twice)(void (*)(void)) = dlsym(dlopen(path, RTLD_NOW), "call_twice");

	turn_end = seconds;
	call_twice(dive);
	NO_TAIL_CALL();
}

static FRAME void shift(void)
{
	static size_t turn;
	char gap[1 + turn++ % 32 * 128];

	__asm__ volatile("" : : "r"(gap) : "memory");
	recurse(DEPTH);
	NO_TAIL_CALL();
}

static FRAME void wait_once(void)
{
	usleep(500000);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	double seconds = seconds_argument(argc, argv), stay = argc > 3 ? strtod(argv[3], NULL) : 1;
	const char *kind = argc > 2 ? argv[2] : "";

	if (!strcmp(kind, "library"))
		through_library(argv[3], seconds);
	if (!strcmp(kind, "wait")) {
		bottom = wait_once;
		recurse(DEPTH);
	}
	while (cpu_seconds() < seconds) {
		if (!strcmp(kind, "recursion")) {
			recurse(DEPTH);
		} else if (!strcmp(kind, "shifting")) {
			shift();
		} else if (!strcmp(kind, "touched")) {
			touched();
		} else if (!strcmp(kind, "untouched")) {
			untouched();
		} else if (!strcmp(kind, "untouched-leaf")) {
			untouched_leaf();
		} else {
			turn_end = cpu_seconds() + stay;
			caller_a();
			turn_end = cpu_seconds() + stay;
			if (!strcmp(kind, "alternate"))
				caller_b();
			else
				caller_by_jump();
			NO_TAIL_CALL();
		}
	}
	return 0;
}
