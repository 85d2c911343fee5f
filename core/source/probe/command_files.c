#include "core/source/probe/command_files.h"

#include <gelf.h>
#include <glob.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "core/base/text.h"
#include "unwind/arch/regs.h"

#define LIBRARY_FOLDERS                                                                            \
	"/usr/local/lib:/usr/lib/" ARCH_NAME "-linux-gnu:/lib/" ARCH_NAME "-linux-gnu:"            \
	"/usr/lib64:/lib64:/usr/lib:/lib"
#define LIBRARIES_MAX 512

struct dso *open_elf_file(struct dso_cache *dsos, const char *path)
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
	struct dso *dso = dso_cache_map(dsos, &mapping, &offset);

	if (!dso_elf(dso))
		dso_unref(take(dso));
	return dso;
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

/* musl's loader is its C library too. */
static void add_loader(struct dso *dso, path_list *paths)
{
	size_t size = 0;
	const char *image = (const char *)dso_image(dso, &size);
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(dso_elf(dso), i, &segment); i++)
		if (segment.p_type == PT_INTERP && segment.p_offset < size)
			add_path(paths, xstrndup(image + segment.p_offset,
						 MIN(segment.p_filesz, size - segment.p_offset)));
}

bool command_each_file(struct dso_cache *dsos, const char *command, file_visitor *visit,
		       void *context)
{
	autovec path_list paths = {0};
	autofree char *preloaded = xstrdup(getenv("LD_PRELOAD") ?: "");
	bool is_elf = false;

	add_path(&paths, find_program(command));
	for (char *rest = preloaded, *name; paths.count && (name = strsep(&rest, ": "));)
		if (*name)
			add_path(&paths, find_library(NULL, name));
	for (size_t i = 0; i < paths.count; i++) {
		struct dso *dso = open_elf_file(dsos, paths.items[i]);

		if (!dso)
			continue;
		visit(context, &(struct command_file){paths.items[i], dso, .is_program = i == 0});
		is_elf |= i == 0;
		add_needed(dso, &paths);
		if (i == 0)
			add_loader(dso, &paths);
		dso_unref(dso);
	}
	vec_each(path, &paths)
		free(*path);
	return is_elf;
}

char *find_program_or_library(const char *name)
{
	autofree char *versioned = xasprintf("%s.so.[0-9]*", name);
	autofree char *plain = xasprintf("%s.so", name);

	return find_program(name) ?: find_library(NULL, name) ?: find_library(NULL, versioned) ?: find_library(NULL, plain);
}
