/*
 * entries [MODE wait]: functions whose calls are awkward to count. With "wait" it says "ready", and
 * starts when a line comes on standard input. The mode "headless" first ends its main thread.
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "workload.h"

static volatile int sink;

FRAME void parse(int number)
{
	sink = number;
}

FRAME void parse(const char *text)
{
	sink = *text;
}

/* As the compiler names its own copies of a function, and the rare part of one. */
FRAME void cloned(int number) __asm__("cloned.constprop.0");
FRAME void rare_part(int number) __asm__("cloned.constprop.0.cold");

void rare_part(int number)
{
	sink = -number;
}

void cloned(int number)
{
	rare_part(number);
	NO_TAIL_CALL();
}

/* Any number of libraries may define it. */
extern "C" __attribute__((weak)) void plugin(long rounds);

#ifdef __x86_64__
extern "C" void count_down(long turns);
extern "C" void add_atomically(volatile int *number);

__asm__(".pushsection .text\n"
	".type count_down, @function\n"
	"count_down: dec %rdi; jnz count_down; ret\n"
	".size count_down, . - count_down\n"
	".type add_atomically, @function\n"
	"add_atomically: lock incl (%rdi); ret\n"
	".size add_atomically, . - add_atomically\n"
	".popsection");
#endif

static void *run(void *waits)
{
	if (waits && (puts("ready") < 0 || fflush(stdout) != 0 || getchar() == EOF))
		_exit(1);
	for (int i = 0; i < 10; i++) {
		parse(i);
		parse("text");
		cloned(optind);
		operator delete(operator new(1));
		if (plugin)
			plugin(1);
#ifdef __x86_64__
		count_down(3);
		add_atomically(&sink);
#endif
	}
	_exit(0);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc < 3 || strcmp(argv[1], "headless") != 0)
		run(argc > 2 ? argv[2] : NULL);
	pthread_create(&thread, NULL, run, argv[2]);
	pthread_exit(NULL);
}
