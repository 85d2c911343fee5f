/*
 * unloads LIBRARY SECONDS: for each line of input, loads the library, runs its main, and unloads
 * it. It prints "ready" at the start and after each time.
 */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	char line[16];

	while (puts("ready") >= 0 && fflush(stdout) == 0 && fgets(line, sizeof(line), stdin)) {
		void *library = dlopen(argv[1], RTLD_NOW);

		if (!library)
			return 1;

		int (*run)(int argc, char **argv) = dlsym(library, "main");

		run(argc - 1, argv + 1);
		dlclose(library);
	}
	return 0;
}
