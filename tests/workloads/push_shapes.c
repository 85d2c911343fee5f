/*
 * Takes page faults under stacks of known shapes.
 *
 *   wide N    one under each of N distinct stacks, and N more under `heavy`
 *   deep N    100 in `touch`, under N frames of `descend`
 *   names N   20 in each of N children, named "program-0" and up
 *   odd       20, under a name that is not UTF-8
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define PATH_BITS 15

static FRAME void touch(int pages)
{
	static char *page;

	if (!page)
		page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	while (pages--) {
		*(volatile char *)page = 1;
		madvise(page, 4096, MADV_DONTNEED);
		SPIN(30000);
	}
}

static FRAME void one(int path, int depth);

static FRAME void zero(int path, int depth)
{
	depth ? (path & 1 ? one : zero)(path / 2, depth - 1) : touch(1);
	NO_TAIL_CALL();
}

static FRAME void one(int path, int depth)
{
	depth ? (path & 1 ? one : zero)(path / 2, depth - 1) : touch(1);
	NO_TAIL_CALL();
}

static FRAME void heavy(int pages)
{
	touch(pages);
	NO_TAIL_CALL();
}

static FRAME void descend(int depth)
{
	depth > 1 ? descend(depth - 1) : touch(100);
	NO_TAIL_CALL();
}

static void touch_as(const char *name)
{
	if (fork() == 0) {
		prctl(PR_SET_NAME, name);
		touch(20);
		_exit(0);
	}
	wait(NULL);
}

int main(int argc, char **argv)
{
	int number = argc > 2 ? atoi(argv[2]) : 0;
	char name[32];

	for (int i = 0; i < number && strcmp(argv[1], "wide") == 0; i++) {
		zero(i, PATH_BITS);
		heavy(1);
	}
	for (int i = 0; i < number && strcmp(argv[1], "names") == 0; i++) {
		snprintf(name, sizeof(name), "program-%d", i);
		touch_as(name);
	}
	if (strcmp(argv[1], "deep") == 0)
		descend(number);
	if (strcmp(argv[1], "odd") == 0)
		touch_as("caf\xe9\n");
	return 0;
}
