/*
 * library_calls SECONDS KIND: main > KIND, which calls a library that spends its time in assembly
 * or in generated code. It exits with 3 if the library is not installed.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

#include "tests/workloads/workload.h"

#define SIDE 300

static double a[SIDE * SIDE], b[SIDE * SIDE], c[SIDE * SIDE];
static void *library;

static void *function(const char *name)
{
	return dlsym(library, name) ?: (exit(3), NULL);
}

static FRAME void multiply_numbers(void)
{
	void (*multiply)(void *, void *, long, void *, long) = function("__gmpn_mul");

	for (long limbs = 10; limbs < 2000; limbs += limbs / 4)
		multiply(c, a, limbs, b, limbs - 3);
}

static FRAME void multiply_matrices(void)
{
	enum {
		ROW_MAJOR = 101,
		NOT_TRANSPOSED = 111
	};
	void (*multiply)(int, int, int, int, int, int, double, double *, int, double *, int, double,
			 double *, int) = function("cblas_dgemm");

	multiply(ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, SIDE, SIDE, SIDE, 1, a, SIDE, b, SIDE,
		 0, c, SIDE);
	NO_TAIL_CALL();
}

static FRAME void match_pattern(void)
{
	static const char pattern[] = "\\b(\\w+)\\s(?:[a-m]+|\\d+)*?\\s\\1\\bq";
	static char text[20000];
	static void *compiled, *found;
	void *(*compile)(const char *, size_t, uint32_t, int *, size_t *, void *) =
		function("pcre2_compile_8");
	int (*generate)(void *, uint32_t) = function("pcre2_jit_compile_8");
	void *(*make_room)(uint32_t, void *) = function("pcre2_match_data_create_8");
	int (*match)(void *, const char *, size_t, size_t, uint32_t, void *, void *) =
		function("pcre2_jit_match_8");

	if (!compiled) {
		compiled = compile(pattern, strlen(pattern), 0, &(int){0}, &(size_t){0}, NULL);
		if (generate(compiled, 1))
			exit(3);
		found = make_room(4, NULL);
		for (size_t i = 0; i < sizeof(text); i++)
			text[i] = "abc de q12 "[i % 11];
	}
	match(compiled, text, sizeof(text), 0, 0, found, NULL);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name, *library;
		void (*function)(void);
	} kinds[] = {
		{"multiply_numbers", "libgmp.so.10", multiply_numbers},
		{"multiply_matrices", "libopenblas.so.0", multiply_matrices},
		{"match_pattern", "libpcre2-8.so.0", match_pattern},
	};

	for (size_t i = 0; i < SIDE * SIDE; i++)
		a[i] = b[i] = 1.0 / (double)(i + 1);
	for (size_t i = 0; argc > 2 && i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (strcmp(argv[2], kinds[i].name) != 0)
			continue;
		library = dlopen(kinds[i].library, RTLD_LAZY) ?: (exit(3), NULL);
		for (double end = cpu_seconds() + seconds_argument(argc, argv);
		     cpu_seconds() < end;)
			kinds[i].function();
	}
	return 0;
}
