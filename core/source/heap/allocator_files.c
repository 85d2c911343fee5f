#include "core/source/heap/allocator_files.h"

#define FILES_MAX 4096

/* Not the device, which differs between an overlay's path and its mapping. */
static uint64_t key_of(const struct stat *status)
{
	return hash_bytes(hash_combine(status->st_ino, (uint64_t)status->st_size), &status->st_mtim,
			  sizeof(status->st_mtim));
}

const struct allocator_file *allocator_files_find(const struct allocator_files *files,
						  const struct stat *status)
{
	return map_get_pointer(&files->by_key, key_of(status));
}

const struct allocator_file *allocator_files_add(struct allocator_files *files,
						 const struct stat *status, struct dso *dso)
{
	struct allocator_file *file = xnew(struct allocator_file);

	if (files->by_key.count == FILES_MAX)
		allocator_files_free(files);
	file->key = key_of(status);
	if (dso_elf(dso)) {
		allocator_plan_make(dso, &file->plan);
		file->runtime = runtime_with_own_heap(dso);
	}
	map_put_pointer(&files->by_key, file->key, file);
	return file;
}

void allocator_files_free(struct allocator_files *files)
{
	map_each(slot, &files->by_key) {
		allocator_plan_free(&((struct allocator_file *)slot->pointer)->plan);
		free(slot->pointer);
	}
	map_free(&files->by_key);
}
