/* process_life SECONDS KIND [ARGUMENT...]: things that happen to a process and to its mappings. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/chain.h"

#define PLUGIN_ROUNDS 400000

typedef void plugin_function(long rounds);

extern char __executable_start[], etext[];

static double seconds;

static void insist(int condition, const char *what)
{
	if (!condition) {
		perror(what);
		exit(1);
	}
}

static plugin_function *load(const char *path, void **library)
{
	*library = dlopen(path, RTLD_NOW);
	insist(*library != NULL, path);
	return (plugin_function *)dlsym(*library, "plugin");
}

#define USER(name)                                                                                 \
	static FRAME void name(plugin_function *plugin)                                            \
	{                                                                                          \
		for (double end = cpu_seconds() + seconds / 4; cpu_seconds() < end;)               \
			plugin(PLUGIN_ROUNDS);                                                     \
	}

USER(use_first)
USER(use_second)

static FRAME void swap_libraries(char **paths)
{
	uintptr_t page = 0;

	for (int turn = 0; turn < 4; turn++) {
		void *library;
		plugin_function *plugin = load(paths[turn % 2], &library);

		insist(!page || page == (uintptr_t)plugin >> 12, "loaded at another address");
		page = (uintptr_t)plugin >> 12;
		(turn % 2 ? use_second : use_first)(plugin);
		dlclose(library);
	}
}

static FRAME void many_libraries(char **paths)
{
	for (void *library; *paths; paths++)
		load(*paths, &library)(PLUGIN_ROUNDS);
}

static void map_many(void)
{
	int fd = open("/proc/self/exe", O_RDONLY);

	for (int i = 0; i < 50000; i++)
		insist(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) != MAP_FAILED,
		       "mmap");
}

/* As libhugetlbfs and HHVM do: a copy of the text in anonymous memory takes the file's place. */
static void move_text(void)
{
	size_t page = (size_t)getpagesize();
	size_t size = ((size_t)(etext - __executable_start) + page - 1) & -page;
	char *text = __executable_start;
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	insist(copy != MAP_FAILED, "mmap");
	madvise(copy, size, MADV_HUGEPAGE);
	memcpy(copy, text, size);
	insist(!mprotect(copy, size, PROT_READ | PROT_EXEC), "mprotect");
	insist(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) == text, "mremap");
}

static FRAME void *survivor(void *unused)
{
	outer(seconds);
	return unused;
}

static void *rename_on_request(void *thread)
{
	insist(write(STDOUT_FILENO, "ready\n", 6) == 6 && getchar() != EOF, "no request");
	insist(!pthread_setname_np(*(pthread_t *)thread, "renamed"), "pthread_setname_np");
	return NULL;
}

/* All on one CPU, so that the rename and the mapping come through the same ring. */
static FRAME void load_after_rename(const char *path)
{
	pthread_t self = pthread_self(), renamer;
	cpu_set_t here = {0};
	void *library;

	CPU_SET(sched_getcpu(), &here);
	insist(!sched_setaffinity(0, sizeof(here), &here), "sched_setaffinity");
	pthread_create(&renamer, NULL, rename_on_request, &self);
	pthread_join(renamer, NULL);
	use_first(load(path, &library));
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	const char *kind = argc > 2 ? argv[2] : "";
	pthread_t thread;

	seconds = seconds_argument(argc, argv);
	if (!strcmp(kind, "swap")) {
		swap_libraries(argv + 3);
	} else if (!strcmp(kind, "libraries")) {
		many_libraries(argv + 3);
	} else if (!strcmp(kind, "renamed")) {
		load_after_rename(argv[3]);
	} else if (!strcmp(kind, "main-exits")) {
		pthread_create(&thread, NULL, survivor, NULL);
		pthread_exit(NULL);
	} else {
		if (!strcmp(kind, "mappings"))
			map_many();
		if (!strcmp(kind, "moved-text"))
			move_text();
		insist(write(STDOUT_FILENO, "ready\n", 6) == 6, "write");
		outer(seconds);
	}
	NO_TAIL_CALL();
	return 0;
}
