/*
 * python_collector FILE: prints the bounds of the garbage collector's functions in that build of
 * CPython, as hexadecimal "START END" lines. The time that it took goes to standard error.
 */
#include "core/runtime/python/python_collector.h"

#include <inttypes.h>

#include "core/base/clock.h"
#include "core/base/text.h"

static void print_collector(struct dso *dso)
{
	struct extent found[16];
	uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
	size_t count = python_find_collector(dso, found, ARRAY_SIZE(found));

	fprintf(stderr, "%s of CPU\n",
		figure_duration(clock_read(CLOCK_THREAD_CPUTIME_ID) - start).text);
	for (size_t i = 0; i < count; i++)
		printf("%" PRIx64 " %" PRIx64 "\n", found[i].start, found[i].end);
}

int main(int argc, char **argv)
{
	struct notices *notices = notices_create();
	struct dso_cache *cache = dso_cache_create(&(struct dso_cache_options){0}, notices);
	struct dso *dso = NULL;
	struct error *error = argc != 2 ? error_usage("usage: python_collector FILE")
					: dso_cache_open(cache, 0, argv[1], &dso);
	int status = error ? 1 : 0;

	if (error)
		fprintf(stderr, "%s\n", error->message);
	else
		print_collector(dso);
	error_destroy(error);
	dso_unref(dso);
	dso_cache_destroy(cache);
	notices_destroy(notices);
	return status;
}
