#include "symbols/symbolizer.h"

#include "core/base/clock.h"
#include "core/base/text.h"
#include "symbols/dso/dso_files.h"
#include "symbols/dso/go_table.h"
#include "symbols/elf_names.h"
#include "symbols/jit/jit.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/worker.h"

#define JIT_NAME_TIMEOUT (3 * SECOND)

/* A JIT DSO with code that had no name when it was looked up, and may get one later. */
struct awaited_jit {
	struct dso *dso;
	uint64_t progress;
	uint64_t since;
};

struct symbolizer {
	struct worker worker;
	struct notices *notices;
	VEC(struct awaited_jit) awaited;
	uint64_t jit_progress;
	struct buffer text;
	struct arena go_texts; /* of the last result, since its file may be closed meanwhile */
};

struct symbolizer *symbolizer_create(const struct symbolizer_options *options,
				     struct notices *notices)
{
	struct symbolizer *symbolizer = xnew(struct symbolizer);

	symbolizer->notices = notices;
	worker_init(&symbolizer->worker, options, notices);
	return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	worker_free(&symbolizer->worker);
	vec_each(awaited, &symbolizer->awaited)
		dso_unref(awaited->dso);
	vec_free(&symbolizer->awaited);
	buffer_free(&symbolizer->text);
	arena_free(&symbolizer->go_texts);
	free(symbolizer);
}

static void use_symbol(const struct symbol *symbol, struct code_name *name)
{
	name->start = symbol->start;
	name->end = symbol->end;
	name->library = symbol->module ?: name->library;
	name->sites[0] = (struct code_site){symbol->name, symbol->signature, symbol->aliases};
}

/* Code with no known bounds shares one row, rather than have one for each address. */
static void use_library_name(struct symbolizer *symbolizer, struct code_name *name)
{
	buffer_clear(&symbolizer->text);
	buffer_printf(&symbolizer->text, *name->library == '[' ? "%s" : "[%s]", name->library);
	name->sites[0].name = symbolizer->text.data;
}

/* Sums the progress of the process and of those that it inherited code from. */
static uint64_t jit_chain_progress(const struct dso *dso)
{
	uint64_t progress = 0;

	for (; dso; dso = dso->jit_parent)
		progress += jit_progress(dso->jit);
	return progress;
}

static bool jit_chain_finished(const struct dso *dso)
{
	while (dso && jit_finished(dso->jit))
		dso = dso->jit_parent;
	return !dso;
}

/* Inherited code is not in the process's own table, so its offset is a plain address. */
static bool find_inherited(const struct dso *dso, uint64_t offset, struct symbol *symbol)
{
	for (; dso->jit_parent; dso = dso->jit_parent)
		if (jit_function_at_time(dso->jit_parent->jit, offset, dso->forked_at, symbol))
			return true;
	return false;
}

static void explain_no_name(struct symbolizer *symbolizer, const struct dso *dso, bool is_overdue)
{
	if (!dso->is_named_by_runtime)
		jit_explain_no_name(dso->jit, dso->jit_runtime, is_overdue, symbolizer->notices);
}

static void name_jit(struct symbolizer *symbolizer, struct dso *dso, uint64_t offset,
		     struct code_name *name)
{
	uint64_t progress = jit_chain_progress(dso);
	bool finished = jit_chain_finished(dso);
	struct symbol symbol;

	if (jit_function_at(dso->jit, offset, symbolizer->notices, &symbol) ||
	    find_inherited(dso, offset, &symbol)) {
		use_symbol(&symbol, name);
		return;
	}
	explain_no_name(symbolizer, dso, finished);
	name->provisional = !finished;
	vec_each(awaited, &symbolizer->awaited)
		if (awaited->dso == dso)
			return;
	if (!finished)
		vec_push(&symbolizer->awaited,
			 (struct awaited_jit){dso_ref(dso), progress, clock_now()});
}

static bool add_go_sites(struct arena *texts, struct dso *dso, uint64_t address,
			 struct code_name *name)
{
	struct code_site sites[INLINE_DEPTH_MAX];
	size_t count = go_table_sites(dso_go_table(dso), address, INLINE_DEPTH_MAX, sites);

	/* C code that is linked in may have an entry too, but with no lines. */
	if (!count || !sites[count - 1].file || !*sites[count - 1].name)
		return false;
	arena_free(texts);
	for (size_t i = 0; i < count; i++) {
		name->sites[i] = sites[count - 1 - i];
		name->sites[i].name = arena_strdup(texts, name->sites[i].name);
		name->sites[i].file = arena_strdup(texts, name->sites[i].file);
	}
	name->site_count = count;
	return true;
}

static void use_dwarf_sites(const struct address_lines *lines, struct code_name *name)
{
	const char *location = name->sites[0].name;

	if (!lines->site_count)
		return;
	name->site_count = lines->site_count;
	memcpy(name->sites, lines->sites, lines->site_count * sizeof(*name->sites));
	name->sites[0].name = name->sites[0].name ?: location;
}

/* Returns whether the function lacks a real name. */
static bool use_file_symbol(const struct symbol *symbol, uint64_t to_offset, struct code_name *name)
{
	if (!symbol)
		return true;
	use_symbol(symbol, name);
	name->start += to_offset;
	name->end += to_offset;
	return symbol->nameless;
}

static void name_from_earlier_lookups(struct dso *dso, uint64_t offset, uint64_t address,
				      struct code_name *name)
{
	const struct address_lines *lines = dso_lines_get(dso, address);

	use_file_symbol(dso_known_function_at(dso, address), offset - address, name);
	if (lines)
		use_dwarf_sites(lines, name);
}

static void name_from_files(struct symbolizer *symbolizer, struct dso *dso, uint64_t offset,
			    uint64_t address, struct code_name *name)
{
	/* Read this first, or a download that ends meanwhile could make a stale name final. */
	bool awaits_download = dso_awaits_download(dso);
	bool nameless = use_file_symbol(dso_function_at(dso, address), offset - address, name);

	if (elf_file_changed(dso->file))
		return;
	if (symbolizer->worker.options.no_inline) {
		name->provisional = nameless && awaits_download &&
				    worker_request(&symbolizer->worker, dso, address);
		return;
	}
	if (add_go_sites(&symbolizer->go_texts, dso, address, name))
		return;

	const struct address_lines *lines = awaits_download ? NULL : dso_lines_get(dso, address);

	if (lines)
		use_dwarf_sites(lines, name);
	else if (awaits_download || dso_has_dwarf(dso))
		name->provisional = worker_request(&symbolizer->worker, dso, address);
}

static void name_file(struct symbolizer *symbolizer, struct dso *dso, uint64_t offset,
		      struct code_name *name)
{
	uint64_t address;

	if (!dso_offset_to_address(dso, offset, &address))
		return;
	if (dso_hold_files(dso)) {
		name_from_files(symbolizer, dso, offset, address, name);
		dso_drop_files(dso);
	} else {
		name_from_earlier_lookups(dso, offset, address, name);
	}
}

void symbolizer_name(struct symbolizer *symbolizer, struct dso *dso, uint64_t offset,
		     struct code_name *name)
{
	name->library = dso ? dso->identity.name : "[unknown]";
	name->start = name->end = offset;
	name->provisional = false;
	name->site_count = 1;
	name->sites[0] = (struct code_site){0};
	if (dso && dso->kernel) {
		struct symbol symbol = kernel_function_at(dso->kernel, offset, symbolizer->notices);

		use_symbol(&symbol, name);
	} else if (dso && dso->jit) {
		name_jit(symbolizer, dso, offset, name);
	} else if (dso) {
		name_file(symbolizer, dso, offset, name);
		dso_report_problem(dso, symbolizer->notices);
	}
	if (!name->sites[0].name)
		use_library_name(symbolizer, name);
}

void symbolizer_drop_files(struct symbolizer *symbolizer, struct dso *dso)
{
	if (dso_is_retired(dso))
		worker_finish_dso(&symbolizer->worker, dso);
	dso_drop_files(dso);
}

uint64_t symbolizer_progress(struct symbolizer *symbolizer)
{
	size_t kept = 0;

	/* After a change, frames that still lack a name are looked up again, which adds it back. */
	vec_each(awaited, &symbolizer->awaited) {
		if (jit_chain_progress(awaited->dso) == awaited->progress) {
			if (clock_now() > awaited->since + JIT_NAME_TIMEOUT)
				explain_no_name(symbolizer, awaited->dso, true);
			symbolizer->awaited.items[kept++] = *awaited;
		} else {
			symbolizer->jit_progress++;
			dso_unref(awaited->dso);
		}
	}
	symbolizer->awaited.count = kept;
	return symbolizer->jit_progress + symbolizer->worker.progress;
}

void symbolizer_settle(struct symbolizer *symbolizer)
{
	vec_each(awaited, &symbolizer->awaited) {
		jit_read_files(awaited->dso->jit, NULL);
		for (struct dso *dso = awaited->dso->jit_parent; dso; dso = dso->jit_parent)
			jit_read_files(dso->jit, NULL);
		if (jit_chain_progress(awaited->dso) == awaited->progress)
			explain_no_name(symbolizer, awaited->dso, true);
	}
	worker_settle(&symbolizer->worker);
}

bool symbolizer_is_busy(struct symbolizer *symbolizer)
{
	return symbolizer->worker.busy;
}

void symbolizer_skip_downloads(struct symbolizer *symbolizer)
{
	downloader_skip(symbolizer->worker.downloader);
}

void symbolizer_skip_slow_work(struct symbolizer *symbolizer)
{
	worker_abandon(&symbolizer->worker);
}

struct download_progress symbolizer_download_progress(struct symbolizer *symbolizer)
{
	return downloader_progress(symbolizer->worker.downloader);
}
