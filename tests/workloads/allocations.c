/*
 * Allocates known amounts in known functions: allocations SCENE [NUMBER...]. It reads a byte before
 * it starts and another before it exits, so that a test can attach in time.
 */
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define KEPT 20000
#define CHURNED 1000000
#define FAMILY_ROUNDS 10
#define SHARED_SLOTS 256
#define THREADS 3

static void *volatile last;
static volatile size_t too_much = SIZE_MAX / 2;

/* Keeps the compiler from removing an allocation. */
static inline void *used(void *block)
{
	return last = block;
}

static void pause_for_test(void)
{
	char byte;

	if (write(STDERR_FILENO, ".", 1) < 0 || read(STDIN_FILENO, &byte, 1) < 0)
		exit(1);
}

static FRAME void keep(size_t piece)
{
	for (size_t done = 0; done < KEPT; done += piece)
		used(malloc(piece));
}

static FRAME void churn(size_t piece)
{
	for (size_t done = 0; done < CHURNED; done += piece)
		free(used(malloc(piece)));
}

static FRAME void leak(long rounds, size_t piece)
{
	for (long round = 0; round < rounds; round++) {
		keep(piece < KEPT ? piece : KEPT);
		churn(piece);
	}
}

/* Each allocates `size` bytes twice, and keeps one of the blocks. */
#define KEEPS_ONE(name, call)                                                                      \
	static FRAME void name(size_t size)                                                        \
	{                                                                                          \
		free(used(call));                                                                  \
		used(call);                                                                        \
	}

static inline __attribute__((always_inline)) void *posix_block(size_t size)
{
	void *block;

	return posix_memalign(&block, 256, size) ? NULL : block;
}

KEEPS_ONE(by_malloc, malloc(size))
KEEPS_ONE(by_calloc, calloc(size / 8, 8))
KEEPS_ONE(by_realloc_of_null, realloc(used(NULL), size))
KEEPS_ONE(by_reallocarray, reallocarray(used(NULL), size / 8, 8))
KEEPS_ONE(by_aligned_alloc, aligned_alloc(64, size))
KEEPS_ONE(by_small_alignment, aligned_alloc(8, size))
KEEPS_ONE(by_memalign, memalign(4096, size))
KEEPS_ONE(by_posix_memalign, posix_block(size))
KEEPS_ONE(by_valloc, valloc(size))

static FRAME void *before_resize(size_t size)
{
	return used(malloc(size));
}

static FRAME void grows(size_t size)
{
	used(realloc(before_resize(size), 2 * size));
}

static FRAME void shrinks(size_t size)
{
	used(realloc(before_resize(size), size / 2));
}

static FRAME void fails(size_t size)
{
	if (used(malloc(too_much)) || used(calloc(too_much, 4)) || posix_block(too_much) ||
	    used(realloc(used(malloc(size)), too_much)))
		abort();
}

static FRAME void family(void)
{
	static void (*const functions[])(size_t) = {
		by_malloc,	 by_calloc,	    by_realloc_of_null,
		by_reallocarray, by_aligned_alloc,  by_small_alignment,
		by_memalign,	 by_posix_memalign, by_valloc,
		grows,		 shrinks,	    fails};

	/* From a thread's cache, from a bin, and mapped on its own. */
	static const size_t sizes[] = {64, 640, 6400, 640000};

	for (int round = 0; round < FAMILY_ROUNDS; round++) {
		for (size_t i = 0; i < sizeof(functions) / sizeof(*functions); i++)
			for (size_t j = 0; j < sizeof(sizes) / sizeof(*sizes); j++)
				functions[i](sizes[j]);
		usleep(20000);
	}
}

static void *_Atomic slots[SHARED_SLOTS];

/* Most blocks are resized or freed by another thread than the one that allocated them. */
static FRAME void *pass_blocks(void *rounds)
{
	unsigned seed = (unsigned)(uintptr_t)&seed;

	for (long round = *(long *)rounds; round > 0; round--) {
		size_t size = 1 + rand_r(&seed) % (8 << rand_r(&seed) % 16);
		void *_Atomic *slot = &slots[rand_r(&seed) % SHARED_SLOTS];
		void *block = round % 4 == 0	? calloc(1, size)
			      : round % 4 == 1	? realloc(atomic_exchange(slot, NULL), size)
			      : round % 64 == 2 ? memalign(128, size)
						: malloc(size);

		free(atomic_exchange(slot, block));
	}
	return NULL;
}

static FRAME void threads(long rounds)
{
	pthread_t others[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&others[i], NULL, pass_blocks, &rounds);
	for (int i = 0; i < THREADS; i++)
		pthread_join(others[i], NULL);
	for (int i = 0; i < SHARED_SLOTS; i++)
		free(slots[i]);
	keep(KEPT);
}

static FRAME void in_child(void *parents_block)
{
	pause_for_test();
	free(parents_block);
	used(malloc(CHURNED));
}

/* The first child exits, and the second stays. */
static FRAME void children(void)
{
	void *block = used(malloc(KEPT));

	for (int child = 0; child < 2; child++) {
		pid_t pid = fork();

		if (!pid) {
			in_child(block);
			if (child)
				pause_for_test();
			_exit(0);
		}
		waitpid(pid, NULL, 0);
	}
}

/* Keeps every block, at a pace at which each could be sampled. */
static FRAME void hoard(long count, size_t size)
{
	for (long i = 0; i < count; i++) {
		used(malloc(size));
		if (i % 100 == 0)
			usleep(1000);
	}
}

static void *exec_leak(void *program)
{
	execl(program, program, "leak", "50", NULL);
	abort();
}

/* Runs the function in a second thread, and ends the first. */
static void leave_main_thread(void *(*function)(void *), void *argument)
{
	pthread_t other;

	pthread_create(&other, NULL, function, argument);
	pthread_exit(NULL);
}

static void *idle(void *nothing)
{
	pause();
	return nothing;
}

/* Prints the CPU time of a malloc and a free. glibc takes another path once there are threads. */
static FRAME void pairs(long count, size_t size)
{
	pthread_t other;
	double start = cpu_seconds();

	pthread_create(&other, NULL, idle, NULL);
	for (long i = 0; i < count; i++)
		free(used(malloc(size)));
	fprintf(stderr, "\nnanoseconds %.0f\n", (cpu_seconds() - start) * 1e9 / (double)count);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	size_t size = argc > 3 ? strtoul(argv[3], NULL, 10) : CHURNED;

	pause_for_test();
	if (strcmp(scene, "leak") == 0)
		leak(count, size);
	else if (strcmp(scene, "family") == 0)
		family();
	else if (strcmp(scene, "threads") == 0)
		threads(count);
	else if (strcmp(scene, "children") == 0)
		children();
	else if (strcmp(scene, "hoard") == 0)
		hoard(count, size);
	else if (strcmp(scene, "pairs") == 0)
		pairs(count, size);
	else if (strcmp(scene, "exec-in-thread") == 0)
		leave_main_thread(exec_leak, argv[0]);
	else if (strcmp(scene, "no-main-thread") == 0)
		leave_main_thread(idle, NULL);
	pause_for_test();
	return 0;
}
