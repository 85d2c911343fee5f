#include "core/source/probe/symbol_search.h"

#include <gelf.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "core/base/map.h"
#include "core/base/privilege.h"
#include "core/base/text.h"
#include "core/source/probe/command_files.h"
#include "core/source/probe/shown_name.h"
#include "core/source/system/procfs.h"

bool code_layout_read(struct dso *dso, struct code_layout *layout)
{
	Elf *elf = dso_elf(dso);
	GElf_Ehdr header;
	GElf_Phdr segment;

	*layout = (struct code_layout){0};
	if (!elf || !gelf_getehdr(elf, &header))
		return false;
	layout->is_relocatable = header.e_type == ET_DYN;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		layout->has_interpreter |= segment.p_type == PT_INTERP;
		if (segment.p_type != PT_LOAD)
			continue;
		layout->alignment = MAX(layout->alignment, segment.p_align);
		if (!layout->size && (segment.p_flags & PF_X)) {
			layout->address = segment.p_vaddr;
			layout->size = segment.p_filesz;
		}
	}
	return layout->size;
}

struct searcher {
	const char *library; /* or NULL for any */
	const char *symbol;
	struct symbol_search *search;
	struct map definitions; /* a symbol_list for each DSO, which has a reference */
	bool saw_library;
	uint32_t hidden_pid; /* a process whose mappings we may not read, or 0 */
};

static bool is_named(const char *path, const char *name)
{
	const char *base = path_basename(path);

	if (strchr(name, '/'))
		return same_text(path, name);
	return starts_with(base, name) && strchr(".-", base[strlen(name)]);
}

static const symbol_list *definitions_in(struct searcher *searcher, struct dso *dso)
{
	symbol_list *symbols = map_get_pointer(&searcher->definitions, (uintptr_t)dso);

	if (!symbols) {
		symbols = xnew(symbol_list);
		find_shown_function(dso, searcher->symbol, symbols);
		map_put_pointer(&searcher->definitions, (uintptr_t)dso_ref(dso), symbols);
	}
	return symbols;
}

static void searcher_free(struct searcher *searcher)
{
	map_each(slot, &searcher->definitions) {
		vec_free((symbol_list *)slot->pointer);
		free(slot->pointer);
		dso_unref((struct dso *)(uintptr_t)slot->key);
	}
	map_free(&searcher->definitions);
}

/* Any of a process's later files that exports the name may be the one that calls are bound to. */
static void add_places(struct searcher *searcher, struct symbol_place place)
{
	struct symbol_search *search = searcher->search;
	const struct symbol_place *last = search->places.count ? &vec_last(&search->places) : NULL;
	bool is_later = last && last->pid == place.pid;
	const char *path = place.path;

	searcher->saw_library = true;
	if (is_later && (last->dso == place.dso || search->only_first))
		return;
	place.is_duplicate_name = is_later;
	vec_each(symbol, definitions_in(searcher, place.dso)) {
		if (is_later && !symbol->is_global)
			continue;
		place.symbol = *symbol;
		place.path = xstrdup(path);
		dso_ref(place.dso);
		vec_push(&search->places, place);
		if (search->only_first)
			return;
		place.is_duplicate_name = true;
	}
}

/* Each mount of an overlay, as in two containers of one image, has a device of its own. */
static uint64_t identify_file(const struct dso *dso, const char *path,
			      const struct mapping_info *mapping)
{
	struct statfs system;
	bool is_overlay = statfs(path, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
	const struct build_id *id = &dso_identity(dso)->build_id;

	if (is_overlay)
		return hash_bytes(mapping->inode, id->bytes, id->size);
	return hash_combine(pair_key(mapping->device_major, mapping->device_minor), mapping->inode);
}

static void release_dso(struct dso **dso)
{
	dso_unref(*dso);
}

static void search_mapping(void *context, const struct mapping_info *mapping)
{
	struct searcher *searcher = context;
	uint64_t offset;
	cleanup(release_dso) struct dso *dso =
		dso_cache_map(searcher->search->dsos, mapping, &offset);
	struct symbol_place place = {.dso = dso, .pid = mapping->pid};

	if (dso_identity(dso)->kind != DSO_FILE ||
	    (searcher->library && !is_named(mapping->path, searcher->library)) || !dso_elf(dso) ||
	    !dso_load_bias(dso, mapping, &place.bias))
		return;

	/* By the thread, since a main thread that has exited has no mappings. */
	autofree char *path = xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapping->tid,
					mapping->start, mapping->end);
	struct symbol_search *search = searcher->search;
	size_t first = search->places.count;

	place.path = path;
	add_places(searcher, place);

	/* Identify the file only now, since most files lack the symbol. */
	for (size_t i = first; i < search->places.count; i++)
		search->places.items[i].file = identify_file(dso, path, mapping);
}

static void search_file(void *context, const struct command_file *file)
{
	struct searcher *searcher = context;

	if (!searcher->library || is_named(file->path, searcher->library))
		add_places(searcher, (struct symbol_place){.dso = file->dso,
							   .path = (char *)file->path,
							   .file = (uintptr_t)file->dso,
							   .is_command = file->is_program});
}

/* A file that the target may load later, or that any process may have. */
static void search_named_file(struct searcher *searcher)
{
	autofree char *path = find_program_or_library(searcher->library);
	cleanup(release_dso) struct dso *dso =
		path ? open_elf_file(searcher->search->dsos, path) : NULL;

	searcher->library = NULL;
	if (dso)
		search_file(searcher, &(struct command_file){path, dso});
}

struct error *symbol_search_run(const struct event_context *context, const char *where,
				struct symbol_search *search)
{
	/* A double colon is part of a C++ name. */
	const char *colon = strchr(where, ':');
	autofree char *library = colon && colon[1] != ':' ? xstrndup(where, colon - where) : NULL;
	cleanup(searcher_free) struct searcher searcher = {
		.library = library, .symbol = library ? colon + 1 : where, .search = search};

	search->symbol = searcher.symbol;
	search->dsos = dso_cache_create(&(struct dso_cache_options){0}, NULL);
	if (!*searcher.symbol)
		return error_usage("'%s' names no symbol", where);
	if (!library && !context->command && !context->pid_count)
		return error_usage(
			"with no process as the target, say where '%s' is, as in libc:%s", where,
			where);
	if (context->command)
		command_each_file(search->dsos, context->command, search_file, &searcher);
	for (size_t i = 0; i < context->pid_count; i++)
		if (proc_each_mapping(context->pids[i], search_mapping, &searcher) == MAPS_HIDDEN)
			searcher.hidden_pid = context->pids[i];
	if (library && !searcher.saw_library)
		search_named_file(&searcher);
	if (search->places.count)
		return NULL;
	if (searcher.hidden_pid)
		return error_privilege(NEEDS_SYS_PTRACE,
				       "process %u is another user's, or is not dumpable",
				       searcher.hidden_pid);
	if (library && !searcher.saw_library)
		return error_usage("found no program or library '%s': give its path", library);
	return error_usage("%s has no symbol '%s': it may be inlined or stripped, or be in a file "
			   "that is loaded later, which PATH:%s would name",
			   library ?: "the target", searcher.symbol, searcher.symbol);
}

void symbol_search_free(struct symbol_search *search)
{
	vec_each(place, &search->places) {
		dso_unref(place->dso);
		free(place->path);
	}
	vec_free(&search->places);
	if (search->dsos)
		dso_cache_destroy(search->dsos);
}
