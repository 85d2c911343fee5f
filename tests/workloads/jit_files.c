/*
 * jit_files SECONDS map|dump|late|none: runs generated code as "first_method" and then, at the same
 * address, as "second_method", each under a caller of its own. It lists them in a perf map, in a
 * jitdump in the current directory, in a map written at exit, or not at all. With "turns", the two
 * replace each other in a map every tenth of a second or so. With "fork", a child runs the first,
 * and then a second that only its own map has. With "partial", the map lacks the second.
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/spin_code.h"
#include "tests/workloads/workload.h"

static void (*generated)(long rounds);

static void write_map(const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "a");

	if (!map)
		exit(1);
	fprintf(map, "%lx %zx %s\n", (unsigned long)generated, sizeof(spin_code), name);
	fclose(map);
}

static FILE *open_dump(void)
{
	uint32_t header[10] = {0x4a695444, 1, sizeof(header), 0, 0, (uint32_t)getpid()};
	char path[64];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());

	FILE *dump = fopen(path, "w+");

	if (!dump ||
	    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		exit(1);
	fwrite(header, sizeof(header), 1, dump);
	return dump;
}

static void write_dump(const char *name)
{
	static FILE *dump;
	struct timespec now;

	dump = dump ? dump : open_dump();
	clock_gettime(CLOCK_MONOTONIC, &now);

	uint64_t size = 7 * sizeof(uint64_t) + strlen(name) + 1 + sizeof(spin_code);
	uint64_t time = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
	uint64_t record[7] = {size << 32,	time, 0, (uintptr_t)generated, (uintptr_t)generated,
			      sizeof(spin_code)};

	fwrite(record, sizeof(record), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(spin_code, sizeof(spin_code), 1, dump);
	fflush(dump);
}

static void announce(const char *mode, const char *name)
{
	if (strcmp(mode, "map") == 0)
		write_map(name);
	if (strcmp(mode, "dump") == 0)
		write_dump(name);
}

static FRAME void first_caller(double until)
{
	while (cpu_seconds() < until)
		generated(1000000);
}

static FRAME void second_caller(double until)
{
	while (cpu_seconds() < until)
		generated(1000000);
}

static void take_turn(const char *name, void (*caller)(double until))
{
	usleep(100000);
	write_map(name);
	caller(cpu_seconds() + 0.05);
}

static void generate(char *code)
{
	memcpy(code, spin_code, sizeof(spin_code));
	__builtin___clear_cache(code, code + sizeof(spin_code));
	generated = (void (*)(long))code;
}

static int run_two_places(char *code, double seconds, bool forks)
{
	write_map("first_method");
	if (forks && fork() > 0) {
		generate(code + 64);
		write_map("parents_method");
		wait(NULL);
		usleep(200000);
		generate(code);
		write_map("later_method");
		return 0;
	}
	first_caller(seconds / 2);
	generate(code + 64);
	if (forks) {
		printf("child %d\n", getpid());
		write_map("second_method");
	}
	second_caller(seconds);
	return 0;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 2 ? argv[2] : "none";
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (code == MAP_FAILED)
		return 1;
	generate(code);
	if (strcmp(mode, "fork") == 0 || strcmp(mode, "partial") == 0)
		return run_two_places(code, seconds_argument(argc, argv), *mode == 'f');
	if (strcmp(mode, "turns") == 0) {
		while (cpu_seconds() < seconds_argument(argc, argv)) {
			take_turn("first_method", first_caller);
			take_turn("second_method", second_caller);
		}
		return 0;
	}
	announce(mode, "first_method");
	first_caller(cpu_seconds() + seconds_argument(argc, argv) / 2);

	/* A map has no times, so code must be unused for a while before it is replaced. */
	if (strcmp(mode, "map") == 0)
		sleep(1);
	announce(mode, "second_method");
	second_caller(cpu_seconds() + seconds_argument(argc, argv) / 2);
	if (strcmp(mode, "late") == 0) {
		write_map("first_method");
		write_map("second_method");
	}
	return 0;
}
