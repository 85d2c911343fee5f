#include "symbols/files/packages.h"

#include <ctype.h>

#include "core/base/map.h"
#include "core/base/vec.h"
#include "symbols/files/image.h"

#define APT_LISTS "/var/lib/apt/lists"

/* These are several times what a large system has. */
#define BYTES_MAX (1024 * MIB)
#define PACKAGES_MAX 50000
#define PATHS_MAX 4000000
#define FOLDER_ENTRIES_MAX 4096

struct packages {
	struct process_fs *fs;
	struct distribution distribution;
	size_t bytes_left; /* for all files together */

	/* A stanza is one package's lines in a database. */
	struct image database;
	VEC(struct reader) stanzas;
	struct map owners; /* by path_key: a position in `stanzas`, plus one */
	struct package_word architecture;
	VEC(struct image) apt_lists;
};

static bool map_file(struct packages *packages, const char *path, struct image *image)
{
	autoclose int fd = -1;
	struct stat status;

	*image = (struct image){0};
	error_destroy(process_fs_open(packages->fs, path, OPEN_SUGGESTED, &status, &fd));
	if (fd < 0 || (size_t)status.st_size > packages->bytes_left)
		return false;
	packages->bytes_left -= (size_t)status.st_size;
	error_destroy(image_map(fd, (size_t)status.st_size, image));
	return image->size;
}

/* Returns the text up to the next separator, and skips both. */
static struct reader next_part(struct reader *text, const char *separator)
{
	const uint8_t *start = text->data + text->position;
	const uint8_t *end = memmem(start, reader_left(text), separator, strlen(separator));
	struct reader part = reader_part(text, end ? (size_t)(end - start) : reader_left(text));

	reader_skip(text, end ? strlen(separator) : 0);
	return part;
}

/* Removes the prefix, if the text has it. */
static bool strip_prefix(struct reader *text, const char *prefix)
{
	size_t length = strlen(prefix);

	if (text->size < length || memcmp(text->data, prefix, length) != 0)
		return false;
	*text = reader_over(text->data + length, text->size - length);
	return true;
}

/* The rest of the first line that starts with the key. */
static struct reader field(struct reader stanza, const char *key)
{
	while (reader_left(&stanza)) {
		struct reader line = next_part(&stanza, "\n");

		if (strip_prefix(&line, key))
			return line;
	}
	return (struct reader){0};
}

static struct package_word word_field(struct reader stanza, const char *key)
{
	struct reader value = field(stanza, key);
	struct package_word word = {0};

	if (strip_prefix(&value, "\""))
		value = next_part(&value, "\"");
	if (value.size >= sizeof(word.text))
		return word;
	reader_copy(&value, value.size, word.text);
	for (const char *at = word.text; *at; at++)
		if (!isalnum((unsigned char)*at) && (at == word.text || !strchr("+-.:_~", *at)))
			return (struct package_word){0};
	return word;
}

static struct package_word with_suffix(struct package_word word, const char *suffix)
{
	struct package_word joined = {0};
	int length = snprintf(joined.text, sizeof(joined.text), "%s%s", word.text, suffix);

	return *word.text && (size_t)length < sizeof(joined.text) ? joined
								  : (struct package_word){0};
}

/* /lib and /bin are usually links into /usr, and a package may list either. */
static uint64_t path_key(struct reader folder, struct reader name)
{
	strip_prefix(&folder, "/");
	strip_prefix(&folder, "usr/");
	return hash_bytes(hash_bytes(0, folder.data, folder.size), name.data, name.size);
}

static uint64_t whole_path_key(struct reader path)
{
	const uint8_t *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;

	if (!slash)
		return 0;

	struct reader folder = reader_part(&path, (size_t)(slash - path.data));

	reader_skip(&path, 1);
	return path_key(folder, reader_part(&path, reader_left(&path)));
}

/* The path belongs to the newest stanza. */
static void add_path(struct packages *packages, uint64_t key)
{
	if (packages->owners.count < PATHS_MAX)
		map_put(&packages->owners, key, packages->stanzas.count);
}

static void add_dpkg_paths(struct packages *packages, struct reader stanza)
{
	struct package_word name = word_field(stanza, "Package: ");
	struct package_word architecture = word_field(stanza, "Architecture: ");
	autofree char *plain = xasprintf("/var/lib/dpkg/info/%s.list", name.text);
	autofree char *qualified =
		xasprintf("/var/lib/dpkg/info/%s:%s.list", name.text, architecture.text);
	cleanup(image_free) struct image list = {0};

	if (same_text(name.text, "dpkg"))
		packages->architecture = architecture;
	if (map_file(packages, qualified, &list) || map_file(packages, plain, &list))
		for (struct reader lines = image_reader(&list); reader_left(&lines);)
			add_path(packages, whole_path_key(next_part(&lines, "\n")));
}

static void add_apk_paths(struct packages *packages, struct reader stanza)
{
	for (struct reader folder = {0}; reader_left(&stanza);) {
		struct reader line = next_part(&stanza, "\n");

		if (strip_prefix(&line, "F:"))
			folder = line;
		else if (strip_prefix(&line, "R:"))
			add_path(packages, path_key(folder, line));
	}
}

static bool read_database(struct packages *packages, const char *path,
			  void (*add_paths)(struct packages *packages, struct reader stanza))
{
	if (!map_file(packages, path, &packages->database))
		return false;
	for (struct reader text = image_reader(&packages->database);
	     reader_left(&text) && packages->stanzas.count < PACKAGES_MAX;) {
		vec_push(&packages->stanzas, next_part(&text, "\n\n"));
		add_paths(packages, vec_last(&packages->stanzas));
	}
	return true;
}

/* Lists that are kept compressed, as in most container images, are not read. */
static void map_apt_lists(struct packages *packages)
{
	DIR *folder = process_fs_open_folder(packages->fs, APT_LISTS);
	const struct dirent *entry;

	if (!folder)
		return;
	for (size_t i = 0; i < FOLDER_ENTRIES_MAX && (entry = readdir(folder)); i++) {
		autofree char *path = xasprintf(APT_LISTS "/%s", entry->d_name);
		struct image list;

		if (ends_with(path, "_Packages") && map_file(packages, path, &list))
			vec_push(&packages->apt_lists, list);
	}
	closedir(folder);
}

static enum package_manager read_packages(struct packages *packages)
{
	cleanup(image_free) struct image program = {0};

	if (read_database(packages, "/var/lib/dpkg/status", add_dpkg_paths)) {
		map_apt_lists(packages);
		return PACKAGES_APT;
	}
	if (read_database(packages, "/lib/apk/db/installed", add_apk_paths))
		return PACKAGES_APK;
	return map_file(packages, "/usr/bin/dnf", &program) ? PACKAGES_DNF : PACKAGES_UNKNOWN;
}

struct packages *packages_open(struct process_fs *fs)
{
	struct packages *packages = xnew(struct packages);
	cleanup(image_free) struct image release = {0};

	packages->fs = process_fs_ref(fs);
	packages->bytes_left = BYTES_MAX;
	map_file(packages, "/etc/os-release", &release);
	packages->distribution = (struct distribution){
		read_packages(packages), word_field(image_reader(&release), "ID="),
		word_field(image_reader(&release), "VERSION_CODENAME=")};
	return packages;
}

void packages_close(struct packages *packages)
{
	if (!packages)
		return;
	vec_each(list, &packages->apt_lists)
		image_free(list);
	vec_free(&packages->apt_lists);
	vec_free(&packages->stanzas);
	map_free(&packages->owners);
	image_free(&packages->database);
	process_fs_unref(packages->fs);
	free(packages);
}

const struct distribution *packages_distribution(const struct packages *packages)
{
	return &packages->distribution;
}

static bool has_text(struct reader text, const char *wanted)
{
	return text.size && memmem(text.data, text.size, wanted, strlen(wanted));
}

/* A debug package's stanza has the build ids of its files. Empty if apt lists none with this id. */
static struct reader find_listed(const struct packages *packages, const struct build_id *id)
{
	struct build_id_text wanted = build_id_text(id);

	vec_each(list, &packages->apt_lists) {
		for (struct reader text = image_reader(list); id->size && reader_left(&text);) {
			struct reader stanza = next_part(&text, "\n\n");

			if (has_text(stanza, wanted.text) &&
			    has_text(field(stanza, "Build-Ids: "), wanted.text))
				return stanza;
		}
	}
	return (struct reader){0};
}

/* glibc and Python have a package of the older kind, and no NAME-dbgsym. */
static struct package_word usual_dpkg_name(struct reader stanza, bool *is_certain)
{
	struct package_word name = word_field(stanza, "Package: ");
	struct package_word source = word_field(stanza, "Source: ");
	const char *origin = *source.text ? source.text : name.text;

	*is_certain = true;
	if (same_text(name.text, "libc6"))
		return with_suffix(name, "-dbg");
	if (starts_with(origin, "python3.") && isdigit((unsigned char)origin[strlen("python3.")]))
		return with_suffix(*source.text ? source : name, "-dbg");
	*is_certain = false;
	return with_suffix(name, "-dbgsym");
}

static void describe_deb(const struct packages *packages, struct reader owner,
			 const struct build_id *id, struct debug_package *found)
{
	struct reader listed = find_listed(packages, id);
	struct package_word architecture = word_field(owner, "Architecture: ");

	found->is_certain = true;
	found->name = listed.size ? word_field(listed, "Package: ")
				  : usual_dpkg_name(owner, &found->is_certain);
	found->version = word_field(listed.size ? listed : owner, "Version: ");
	if (*packages->architecture.text &&
	    !same_text(architecture.text, packages->architecture.text))
		found->architecture = architecture;
}

bool packages_find_debug(const struct packages *packages, const char *path,
			 const struct build_id *id, struct debug_package *found)
{
	uint64_t key = whole_path_key(reader_over(path, strlen(path)));
	size_t owner = key ? map_get(&packages->owners, key) : 0;

	*found = (struct debug_package){0};
	if (!owner)
		return false;

	struct reader stanza = packages->stanzas.items[owner - 1];

	if (packages->distribution.manager == PACKAGES_APT)
		describe_deb(packages, stanza, id, found);
	else /* Alpine makes one for each source package. */
		found->name = with_suffix(word_field(stanza, "o:"), "-dbg");
	return *found->name.text;
}
