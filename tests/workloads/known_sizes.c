/*
 * Processes of known sizes. It prints "ready" when they have those, and ends with its input.
 *
 * family: two children named "worker" spin in `toil`, and a grandchild, "hoarder", sleeps with
 *         96 MiB. Each worker has 32 MiB.
 * leak:   has 32 MiB, and gains 8 MiB for each byte of input, which it then echoes.
 * spike:  has 32 MiB for 0.3 s of CPU time, and 64 MiB more just before it exits.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

static void hold(size_t mebibytes)
{
	if (mmap(NULL, mebibytes << 20, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED)
		exit(1);
}

static FRAME void toil(void)
{
	SPIN(1000000);
}

/* Returns in the child. */
static int start_child(const char *name)
{
	if (fork())
		return 0;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, name);
	return 1;
}

static void run_child(int has_hoarder, int ready)
{
	int is_hoarder = has_hoarder && start_child("hoarder");

	hold(is_hoarder ? 96 : 32);
	if (write(ready, "", 1) != 1)
		exit(1);
	for (;; usleep(2000)) {
		if (is_hoarder)
			pause();
		else
			toil();
	}
}

static void start_family(void)
{
	int ready[2];
	char byte;

	if (pipe(ready))
		exit(1);
	for (int i = 0; i < 2; i++)
		if (start_child("worker"))
			run_child(i, ready[1]);
	for (int i = 0; i < 3; i++)
		if (read(ready[0], &byte, 1) != 1)
			exit(1);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (strcmp(mode, "family") == 0)
		start_family();
	else
		hold(32);
	if (strcmp(mode, "spike") == 0) {
		for (double end = cpu_seconds() + 0.3; cpu_seconds() < end;)
			toil();
		hold(64);
		return 0;
	}
	setvbuf(stdout, NULL, _IONBF, 0);
	puts("ready");
	for (int byte; (byte = getchar()) != EOF; putchar(byte)) {
		hold(8);
		toil();
	}
	return 0;
}
