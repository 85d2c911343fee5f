#include "symbols/dso/debug_files.h"

#include <zlib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define LARGEST_CHECKSUMMED (2048 * MIB)

struct debug_files {
	_Atomic(struct elf_file *) separate;
	struct elf_file *mini;
};

/* A search for the file with this build id or, if there is no id, this debuglink checksum. */
struct search {
	struct dso *dso;
	const struct build_id *id;
	uint32_t checksum;
	struct elf_file *found;
	struct error *rejection; /* why the first file that exists was not used */
};

char *path_beside(const char *path, const char *name)
{
	int length = *name == '/' ? 0 : (int)(path_basename(path) - path);

	return xasprintf("%.*s%s", length, path, name);
}

/* "DIRECTORY/.build-id/ab/cdef...SUFFIX". The caller frees it. */
static char *build_id_path(const char *directory, const struct build_id *id, const char *suffix)
{
	struct build_id_text hex = build_id_text(id);

	return xasprintf("%s/.build-id/%.2s/%s%s", directory, hex.text, hex.text + 2, suffix);
}

char *perf_cache_path(const struct build_id *id, const char *suffix)
{
	autofree char *usual = xasprintf("%s/.debug", getenv("HOME") ?: "");

	return build_id_path(getenv("PERF_BUILDID_DIR") ?: usual, id, suffix);
}

static bool is_wanted(const struct search *search, const struct elf_file *file)
{
	if (search->id->size)
		return build_id_matches(search->id, &file->build_id);
	return file->image.size <= LARGEST_CHECKSUMMED &&
	       crc32_z(0, file->image.data, file->image.size) == search->checksum;
}

/* Two builds can have the same id, but then .text seldom has the same address and size. */
static bool same_layout(const struct elf_file *binary, const struct elf_file *debug)
{
	const struct elf_section *text = elf_section_named(binary, ".text");
	const struct elf_section *other = text ? elf_code_section_at(debug, text->address) : NULL;

	return !text || (other && other->address == text->address && other->size == text->size);
}

static struct error *check_candidate(const struct search *search, const struct elf_file *file)
{
	if (file->damaged)
		return error_new("%s is damaged or truncated", file->path);
	if (!is_wanted(search, file) ||
	    (search->id == &search->dso->file->build_id && !same_layout(search->dso->file, file)))
		return error_new("%s is from another build", file->path);
	return NULL;
}

static bool is_absent(const struct error *error)
{
	return error->code == ENOENT || error->code == ENOTDIR;
}

static void try_file(struct search *search, struct process_fs *fs, const char *path)
{
	const struct stat *own = &search->dso->file->status;
	autoelf struct elf_file *file = NULL;

	if (search->found)
		return;

	struct error *error = elf_file_open(fs, path, OPEN_SUGGESTED, &file);

	if (!error && file->status.st_dev == own->st_dev && file->status.st_ino == own->st_ino)
		return;
	error = error ?: check_candidate(search, file);
	if (!error)
		search->found = take(file);
	else if (is_absent(error))
		error_destroy(error);
	else
		search->rejection = error_first(search->rejection, error);
}

/* `path` is as the target sees it, and is freed. */
static void try_in_process_fs(struct search *search, char *path)
{
	const struct dso *dso = search->dso;

	if (dso->symfs) {
		autofree char *inside = xasprintf("%s/%s", dso->symfs, path);

		try_file(search, dso->fs, inside);
	}
	try_file(search, dso->fs, path);
	free(path);
}

static void try_id(struct search *search)
{
	if (!search->id->size)
		return;

	autofree char *path = build_id_path(DEBUG_DIRECTORY, search->id, ".debug");
	autofree char *cached = perf_cache_path(search->id, "/debug");

	try_in_process_fs(search, xstrdup(path));
	if (process_fs_is_foreign(search->dso->fs))
		try_file(search, NULL, path);
	if (search->dso->offline)
		try_file(search, NULL, cached);
}

static void try_debuglink(struct search *search)
{
	const struct elf_section *link = elf_section_named(search->dso->file, ".gnu_debuglink");

	if (!link || search->found)
		return;

	struct reader bytes = link->bytes;
	autofree char *name = xstrndup(reader_string(&bytes), NAME_MAX);
	autofree char *directory = path_beside(search->dso->identity.path, "");

	reader_seek(&bytes, ALIGN_UP(bytes.position, 4));
	search->checksum = reader_u32(&bytes);
	if (bytes.failed || strchr(name, '/')) {
		search->rejection = error_first(
			search->rejection, error_new("its debuglink is not a plain file name"));
		return;
	}
	try_in_process_fs(search, xasprintf("%s%s", directory, name));
	try_in_process_fs(search, xasprintf("%s.debug/%s", directory, name));
	try_in_process_fs(search, xasprintf(DEBUG_DIRECTORY "%s%s", directory, name));
}

static struct elf_file *finish_search(struct search *search)
{
	dso_watch_file(search->dso, search->found);
	if (search->found)
		error_destroy(search->rejection);
	else
		dso_set_problem(search->dso,
				error_context(search->rejection, "debug file not used"));
	return search->found;
}

struct elf_file *debug_file_by_id(struct dso *dso, const struct build_id *id, const char *hint)
{
	struct search search = {.dso = dso, .id = id};

	try_id(&search);
	try_in_process_fs(&search, xstrdup(hint));
	return finish_search(&search);
}

struct elf_file *debug_file_at(struct dso *dso, const char *path)
{
	autoclose int fd = -1;
	struct elf_file *file = NULL;
	struct error *error = dso_open_source(dso, path, &fd) ?: elf_file_map(fd, path, &file);

	if (error && is_absent(error))
		error_destroy(error);
	else
		dso_set_problem(dso, error);
	dso_watch_file(dso, file);
	return file;
}

static struct elf_file *unpack_mini(struct dso *dso)
{
	const struct elf_section *section = elf_section_named(dso->file, ".gnu_debugdata");
	struct elf_file *file = NULL;
	struct image image;

	if (!section)
		return NULL;

	struct error *error = decompress(COMPRESSION_XZ, section->bytes, NULL, &image)
				      ?: elf_file_create(&image, "its content", &file);

	dso_set_problem(dso, error_context(error, "%s", section->name));
	return file;
}

static void *find_files(struct dso *dso)
{
	struct debug_files *files = xnew(struct debug_files);
	struct search search = {.dso = dso, .id = &dso->file->build_id};

	if (!elf_debug_section(dso->file, "info") || !elf_section_of_type(dso->file, SHT_SYMTAB)) {
		try_id(&search);
		try_debuglink(&search);
		files->separate = finish_search(&search);
	}
	if (!files->separate)
		files->mini = unpack_mini(dso);
	return files;
}

static void destroy_files(void *value)
{
	struct debug_files *files = value;

	elf_file_destroy(files->separate);
	elf_file_destroy(files->mini);
	free(files);
}

static struct debug_files *files_of(struct dso *dso)
{
	return dso_part(dso, PART_DEBUG_FILES, find_files, destroy_files);
}

const struct elf_file *dso_debug_file(struct dso *dso)
{
	return dso->file ? files_of(dso)->separate : NULL;
}

const struct elf_file *dso_mini_debug_file(struct dso *dso)
{
	return dso->file ? files_of(dso)->mini : NULL;
}

const struct elf_file *dso_file_with(struct dso *dso, const char *name)
{
	if (elf_debug_section(dso->file, name))
		return dso->file;
	return elf_debug_section(dso_debug_file(dso), name) ? dso_debug_file(dso) : NULL;
}

void dso_adopt_debug_file(struct dso *dso, struct elf_file *file)
{
	struct search search = {.dso = dso, .id = &dso->file->build_id};
	struct error *error = check_candidate(&search, file);
	struct elf_file *none = NULL;

	if (error || !atomic_compare_exchange_strong(&files_of(dso)->separate, &none, file))
		elf_file_destroy(file);
	dso_set_problem(dso, error);
}
