#include "core/source/probe/symbol_search.h"

#include <gelf.h>
#include <glob.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "core/base/map.h"
#include "core/base/privilege.h"
#include "core/base/text.h"
#include "core/source/probe/shown_name.h"
#include "core/source/system/procfs.h"

#define LIBRARY_FOLDERS                                                                            \
	"/usr/local/lib:/usr/lib/" ARCH_NAME "-linux-gnu:/lib/" ARCH_NAME "-linux-gnu:"            \
	"/usr/lib64:/lib64:/usr/lib:/lib"
#define LIBRARIES_MAX 512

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

/* A new reference, or NULL if that is not an ELF file. */
static struct dso *open_file(struct dso_cache *dsos, const char *path)
{
	autofree char *real = realpath(path, NULL);
	struct stat file;
	uint64_t offset;

	if (!real || stat(real, &file) < 0 || !S_ISREG(file.st_mode))
		return NULL;

	struct mapping_info mapping = {
		.pid = getpid(),
		.tid = getpid(),
		.end = file.st_size,
		.device_major = major(file.st_dev),
		.device_minor = minor(file.st_dev),
		.inode = file.st_ino,
		.path = real,
	};
	cleanup(release_dso) struct dso *dso = dso_cache_map(dsos, &mapping, &offset);

	return dso_elf(dso) ? dso_ref(dso) : NULL;
}

/* The first file that matches `pattern` in a list of folders, or NULL. */
static char *find_in_folders(const char *folders, const char *pattern)
{
	autofree char *copy = xstrdup(folders ?: "");

	for (char *rest = copy; rest;) {
		const char *folder = strsep(&rest, ":");
		autofree char *path = xasprintf("%s/%s", folder, pattern);
		cleanup(globfree) glob_t found = {0};

		if (*folder && glob(path, 0, NULL, &found) == 0)
			return xstrdup(found.gl_pathv[0]);
	}
	return NULL;
}

static char *find_program(const char *name)
{
	return strchr(name, '/') ? xstrdup(name) : find_in_folders(getenv("PATH"), name);
}

static char *find_library(const char *own_folders, const char *pattern)
{
	if (strchr(pattern, '/'))
		return xstrdup(pattern);
	return find_in_folders(getenv("LD_LIBRARY_PATH"), pattern)
		       ?: find_in_folders(own_folders, pattern)
				  ?: find_in_folders(LIBRARY_FOLDERS, pattern);
}

typedef VEC(char *) path_list;

/* Takes ownership of the path. */
static void add_path(path_list *paths, char *path)
{
	bool wanted = path && paths->count < LIBRARIES_MAX;

	vec_each(known, paths)
		wanted = wanted && !same_text(*known, path);
	if (wanted)
		vec_push(paths, path);
	else
		free(path);
}

static void add_run_path(struct buffer *folders, const char *run_path, const char *file)
{
	for (const char *origin; (origin = strstr(run_path, "$ORIGIN"));
	     run_path = origin + strlen("$ORIGIN"))
		buffer_printf(folders, "%.*s%.*s", (int)(origin - run_path), run_path,
			      (int)(path_basename(file) - file), file);
	buffer_printf(folders, "%s:", run_path);
}

/* The libraries that a file is linked with. Unlike ldd, this runs nothing. */
static void add_needed(struct dso *dso, path_list *paths)
{
	Elf *elf = dso_elf(dso);
	autobuffer struct buffer folders = {0};
	autovec VEC(const char *) names = {0};
	GElf_Shdr header;
	GElf_Dyn entry;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
			continue;
		for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++) {
			const char *text = elf_strptr(elf, header.sh_link, entry.d_un.d_val);

			if (text && entry.d_tag == DT_NEEDED)
				vec_push(&names, text);
			else if (text && (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH))
				add_run_path(&folders, text, dso_identity(dso)->path);
		}
	}
	vec_each(name, &names)
		add_path(paths, find_library(folders.data, *name));
}

/* `needed` gets the file's libraries, unless it is NULL. */
static void search_file(struct searcher *searcher, char *path, bool is_command, path_list *needed)
{
	struct dso *dso = path ? open_file(searcher->search->dsos, path) : NULL;

	if (!dso)
		return;
	if (!searcher->library || is_named(path, searcher->library))
		add_places(searcher, (struct symbol_place){.dso = dso,
							   .path = path,
							   .file = (uintptr_t)dso,
							   .is_command = is_command});
	if (needed)
		add_needed(dso, needed);
	dso_unref(dso);
}

static void search_command(struct searcher *searcher, const char *command)
{
	autovec path_list paths = {0};
	autofree char *preloaded = xstrdup(getenv("LD_PRELOAD") ?: "");

	add_path(&paths, find_program(command));
	for (char *rest = preloaded, *name; paths.count && (name = strsep(&rest, ": "));)
		if (*name)
			add_path(&paths, find_library(NULL, name));
	for (size_t i = 0; i < paths.count; i++)
		search_file(searcher, paths.items[i], i == 0, &paths);
	vec_each(path, &paths)
		free(*path);
}

/* A file that the target may load later, or that any process may have. */
static void search_named_file(struct searcher *searcher)
{
	const char *name = searcher->library;
	autofree char *versioned = xasprintf("%s.so.[0-9]*", name);
	autofree char *plain = xasprintf("%s.so", name);
	autofree char *path = find_program(name)
				      ?: find_library(NULL, name)
						 ?: find_library(NULL, versioned)
							    ?: find_library(NULL, plain);

	searcher->library = NULL;
	search_file(searcher, path, false, NULL);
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
		search_command(&searcher, context->command);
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
