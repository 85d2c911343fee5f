#include "symbols/dso/locate.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>

#include "symbols/dso/debug_files.h"

#define COMPARED_BYTES (64 * KIB)

static void add_candidate(candidate_list *candidates, struct process_fs *fs, char *path,
			  enum open_rule rule)
{
	vec_push(candidates, (struct candidate){fs, path, rule});
}

void live_candidates(const struct process_table *table, const struct process_files *process,
		     const struct mapping_info *mapping, candidate_list *candidates)
{
	/* Only this link is certain to be the mapped file, but it needs privilege. */
	if (process->fs)
		add_candidate(candidates, NULL,
			      xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapping->pid,
					mapping->start, mapping->end),
			      OPEN_PROC_LINK);
	add_candidate(candidates, process->fs, xstrdup(mapping->path), OPEN_MAPPED);
	if (process->fs)
		add_candidate(candidates, NULL,
			      xasprintf("/proc/%u/exe", mapping->tid ?: mapping->pid),
			      OPEN_PROC_LINK);

	/* /proc/PID/maps shows a chrooted process's paths relative to our root. */
	if (process_fs_is_foreign(process->fs)) {
		add_candidate(candidates, NULL, xstrdup(mapping->path), OPEN_MAPPED);
		return;
	}

	/* A process that has exited may have run in a container whose root we hold open. */
	vec_each(shared, &table->filesystems)
		if (shared->pinned)
			add_candidate(candidates, shared->fs, xstrdup(mapping->path), OPEN_MAPPED);
}

void recorded_candidates(const char *symfs, const struct mapping_info *mapping,
			 candidate_list *candidates)
{
	const struct build_id *id = &mapping->build_id;
	bool vdso = same_text(mapping->path, "[vdso]");

	if (symfs) {
		add_candidate(candidates, NULL, xasprintf("%s/%s", symfs, mapping->path),
			      OPEN_MAPPED);
		vec_last(candidates).user_supplied = true;
		add_candidate(candidates, NULL,
			      xasprintf("%s/%s", symfs, path_basename(mapping->path)), OPEN_MAPPED);
		vec_last(candidates).user_supplied = true;
	}
	if (!vdso)
		add_candidate(candidates, NULL, xstrdup(mapping->path), OPEN_MAPPED);
	if (id->size)
		add_candidate(candidates, NULL, perf_cache_path(id, vdso ? "/vdso" : "/elf"),
			      OPEN_MAPPED);
}

void candidates_free(candidate_list *candidates)
{
	vec_each(candidate, candidates)
		free(candidate->path);
	vec_free(candidates);
}

/* A loader first maps the whole span of a file as its first segment, and then the others. */
static bool fits_layout(const struct elf_file *file, const struct mapping_info *mapping)
{
	const struct elf_segment *first = elf_segment_of_type(file, PT_LOAD);
	uint64_t page = (uint64_t)getpagesize();
	uint64_t start = mapping->file_offset, end = start + (mapping->end - mapping->start);

	vec_each(segment, &file->segments) {
		uint64_t segment_end = ALIGN_UP(segment->offset + segment->memory_size, page);

		if (segment->type == PT_LOAD && start >= (segment->offset & ~(page - 1)) &&
		    start < segment_end && (end <= segment_end || (segment == first && !start)))
			return true;
	}
	return false;
}

bool file_matches_mapping(const struct elf_file *file, const struct stat *status,
			  const struct candidate *candidate, const struct mapping_info *mapping)
{
	bool has_id = mapping->build_id.size;

	if (has_id && !build_id_matches(&mapping->build_id, &file->build_id))
		return false;

	/* Devices are not compared: on btrfs and overlayfs, stat's differs from the mapping's. */
	if (!has_id && mapping->inode && mapping->inode != status->st_ino &&
	    !candidate->user_supplied)
		return false;
	return (candidate->rule == OPEN_PROC_LINK && (has_id || mapping->inode) &&
		!ends_with(candidate->path, "/exe")) ||
	       fits_layout(file, mapping);
}

static bool same_bytes(const struct elf_file *a, const struct elf_file *b, uint64_t offset)
{
	size_t size = a->image.size;

	return offset >= size || memcmp(a->image.data + offset, b->image.data + offset,
					MIN(size - offset, COMPARED_BYTES)) == 0;
}

/* A build id can be set by hand, so also compare each segment's start and the file's two ends. */
bool files_are_copies(const struct elf_file *a, const struct elf_file *b)
{
	size_t size = a->image.size;

	if (!build_id_matches(&a->build_id, &b->build_id) || size != b->image.size)
		return false;
	vec_each(segment, &a->segments)
		if (segment->type == PT_LOAD && !same_bytes(a, b, segment->offset))
			return false;
	return same_bytes(a, b, 0) && same_bytes(a, b, size - MIN(size, COMPARED_BYTES));
}

struct elf_file *own_vdso(void)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	struct elf_file *file = NULL;

	if (!header)
		return NULL;

	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	void *copy = xmemdup(header, size);
	struct image image = {.data = copy, .size = size, .heap = copy};

	error_destroy(elf_file_create(&image, "[vdso]", &file));
	return file;
}

uint64_t program_entry(uint32_t pid, bool is_64_bit)
{
	autofree char *path = xasprintf("/proc/%u/auxv", pid);
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	uint8_t bytes[KIB];
	ssize_t size = fd < 0 ? 0 : read(fd, bytes, sizeof(bytes));
	struct reader vector = reader_over(bytes, (size_t)MAX(size, 0));

	while (reader_left(&vector)) {
		uint64_t key = reader_word(&vector, is_64_bit),
			 value = reader_word(&vector, is_64_bit);

		if (key == AT_ENTRY)
			return value;
	}
	return 0;
}
