/*
 * names [--no-inline] FILE < ADDRESSES: names hexadecimal addresses of an ELF file, one a line, as
 * "NAME\tFILE:LINE\t...\tALIASES", the real function first. Its times go to standard error.
 */
#include <inttypes.h>

#include "core/base/clock.h"
#include "core/base/text.h"
#include "symbols/symbolizer.h"
#include "tui/notices/notice_wording.h"

static void print_name(const struct code_name *name)
{
	autofree char *aliases = text_sanitize(xstrdup(name->sites[0].aliases ?: ""));

	for (const struct code_site *site = name->sites; site < name->sites + name->site_count;
	     site++)
		printf("%s\t%s:%u\t", site->name, site->file ?: "", site->line);
	puts(aliases);
}

static void name_all(struct dso *dso, bool no_inline, struct notices *notices)
{
	struct symbolizer_options options = {.no_inline = no_inline};
	struct symbolizer *symbolizer = symbolizer_create(&options, notices);
	autovec VEC(uint64_t) offsets = {0};
	struct code_name name;
	uint64_t address, offset;

	while (scanf("%" SCNx64, &address) == 1)
		vec_push(&offsets,
			 dso_address_to_offset(dso, address, &offset) ? offset : UINT64_MAX);

	uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);

	vec_each(each, &offsets)
		symbolizer_name(symbolizer, dso, *each, &name);

	uint64_t first = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;

	symbolizer_settle(symbolizer);
	fprintf(stderr, "%zu addresses: first names in %s of CPU, all in %s\n", offsets.count,
		figure_duration(first).text,
		figure_duration(clock_read(CLOCK_PROCESS_CPUTIME_ID)).text);
	vec_each(each, &offsets) {
		symbolizer_name(symbolizer, dso, *each, &name);
		print_name(&name);
	}
	symbolizer_destroy(symbolizer);
}

int main(int argc, char **argv)
{
	struct notices *notices = notices_create();
	struct dso_cache *cache = dso_cache_create(&(struct dso_cache_options){0}, notices);
	struct dso *dso = NULL;
	struct error *error = argc < 2 ? error_usage("usage: names [--no-inline] FILE < ADDRESSES")
				       : dso_cache_open(cache, 0, argv[argc - 1], &dso);

	if (error)
		fprintf(stderr, "notice: %s\n", error->message);
	error_destroy(error);
	if (dso)
		name_all(dso, same_text(argv[1], "--no-inline"), notices);
	for (size_t i = 0; i < notices_count(notices); i++) {
		autofree char *text = notice_text(notices, i);

		fprintf(stderr, "notice: %s\n", text);
	}

	int status = dso ? 0 : 1;

	dso_unref(dso);
	dso_cache_destroy(cache);
	notices_destroy(notices);
	return status;
}
