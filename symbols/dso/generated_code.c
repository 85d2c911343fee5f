#include "symbols/dso/generated_code.h"

#include "core/base/remote_memory.h"

/* Wine and .NET map Windows libraries. */
#define PE_MAGIC "MZ"

bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = {"//anon", "/anon_hugepage", "/dev/zero", "/SYSV",
					       "[heap]", "[stack",	   "[anon",	NULL};

	return !*path || starts_with_any(path, prefixes);
}

bool may_be_memory(const char *path)
{
	return starts_with(path, "/memfd:") || starts_with(path, "/dev/shm/") ||
	       strstr(path, "hugepages/") || strstr(path, "libhugetlbfs");
}

static bool read_from_file(const struct candidate *candidate, const struct mapping_info *mapping,
			   char magic[SELFMAG])
{
	autoclose int fd = -1;
	struct stat status;
	struct error *error =
		process_fs_open(candidate->fs, candidate->path, candidate->rule, &status, &fd);

	error_destroy(error);
	return fd >= 0 && status.st_ino == mapping->inode &&
	       pread(fd, magic, SELFMAG, 0) == SELFMAG;
}

/* The file's first bytes. Without privilege, a deleted file can be read only where it is mapped. */
static bool read_magic(const struct process_files *process, const struct mapping_info *mapping,
		       const candidate_list *candidates, char magic[SELFMAG])
{
	vec_each(candidate, candidates)
		if (read_from_file(candidate, mapping, magic))
			return true;
	return process->fs && !mapping->file_offset &&
	       remote_read(mapping->tid ?: mapping->pid, mapping->start, magic, SELFMAG) == SELFMAG;
}

bool is_scratch_file(const struct process_files *process, const struct mapping_info *mapping,
		     const candidate_list *candidates)
{
	char magic[SELFMAG + 1] = "";

	if (mapping->build_id.size)
		return false;
	if (read_magic(process, mapping, candidates, magic))
		return !starts_with(magic, ELFMAG) && !starts_with(magic, PE_MAGIC);

	/* A loader's mappings are private. */
	return mapping->is_shared || may_be_memory(mapping->path);
}
