#include "core/profile/query/library_labels.h"

#include "core/base/map.h"

const char *path_tail(const char *path, unsigned folders)
{
	if (folders > LABEL_FOLDERS_MAX)
		return path;
	for (const char *at = path + strlen(path); at > path; at--)
		if (at[-1] == '/' && folders-- == 0)
			return at;
	return path;
}

/* Gives this many folders to each label that is not unique. False if all were. */
static bool lengthen_labels(struct library_row *rows, size_t count, unsigned folders)
{
	cleanup(map_free) struct map uses = {0};

	for (size_t i = 0; i < count; i++) {
		uint64_t key = hash_text(0, rows[i].label);

		map_put(&uses, key, map_get(&uses, key) + 1);
	}
	for (size_t i = 0; i < count; i++)
		if (map_get(&uses, hash_text(0, rows[i].label)) > 1)
			rows[i].label = path_tail(rows[i].identity, folders);
	return uses.count < count;
}

void label_libraries(struct library_row *rows, size_t count)
{
	for (size_t i = 0; i < count; i++)
		rows[i].label = rows[i].library.name;
	for (unsigned folders = 1; folders <= LABEL_FOLDERS_MAX + 1; folders++)
		if (!lengthen_labels(rows, count, folders))
			return;
}
