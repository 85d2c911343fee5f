/*
 * jit_in_file SECONDS PLACE NAME...: runs a generated function for each name, and lists them in a
 * perf map. The code is in a "memfd", or in a file in the current directory that is "kept",
 * "deleted", or deleted and "private". Any other PLACE is a library, which is deleted at once: its
 * "plugin" runs, and the map gives that the first name. It prints "ready" once the map is written.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/spin_code.h"
#include "tests/workloads/workload.h"

#define SLOT 64
#define FILE_SIZE 4096

static char *generate(const char *place, int count)
{
	int fd = strcmp(place, "memfd") == 0 ? memfd_create("code", 0)
					     : open("scratch", O_RDWR | O_CREAT | O_TRUNC, 0600);

	if (strcmp(place, "kept") != 0)
		unlink("scratch");
	for (int i = 0; i < count; i++)
		if (pwrite(fd, spin_code, sizeof(spin_code), (off_t)i * SLOT) < 0)
			exit(1);
	return mmap(NULL, FILE_SIZE, PROT_READ | PROT_EXEC,
		    strcmp(place, "private") == 0 ? MAP_PRIVATE : MAP_SHARED, fd, 0);
}

static char *load(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	unlink(path);
	return library ? dlsym(library, "plugin") : MAP_FAILED;
}

static FRAME void caller(char *code, double until)
{
	while (cpu_seconds() < until)
		((void (*)(long))code)(1000000);
}

int main(int argc, char **argv)
{
	char *code = strchr(argv[2], '/') ? load(argv[2]) : generate(argv[2], argc - 3);
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	if (!map || code == MAP_FAILED)
		return 1;
	for (long i = 0; i < argc - 3; i++)
		fprintf(map, "%lx %x %s\n", (unsigned long)(code + i * SLOT), SLOT, argv[3 + i]);
	fclose(map);
	fputs("ready\n", stderr);
	for (long i = 0; i < argc - 3; i++)
		caller(code + i * SLOT, cpu_seconds() + seconds_argument(argc, argv));
	return 0;
}
