/* Where the file behind a mapping may be, and whether a file found there is the right one. */
#pragma once

#include "symbols/dso/process_table.h"

struct place {
	struct process_fs *fs; /* borrowed */
	char *path;
	enum open_rule rule;
	bool user_supplied; /* the user says that this is the file, whatever its inode */
};

/* The likeliest first. Zero is empty. */
typedef VEC(struct place) place_list;

/* The mapping's path has no " (deleted)" at its end. */
void places_of_live(const struct process_table *table, const struct process_files *process,
		    const struct mapping_info *mapping, place_list *places);
void places_of_recorded(const char *symfs, const struct mapping_info *mapping, place_list *places);
void places_free(place_list *places);

/* `status` is that of the place where the file was found. */
bool file_matches_mapping(const struct elf_file *file, const struct stat *status,
			  const struct place *place, const struct mapping_info *mapping);

/* Whether two files, as in two containers, are copies of one build. */
bool files_are_copies(const struct elf_file *a, const struct elf_file *b);

/* Our own vdso, which is that of every process of our kind on this kernel. NULL if none. */
struct elf_file *own_vdso(void);

/* Where a live process's program starts in memory, or 0. */
uint64_t program_entry(uint32_t pid, bool is_64_bit);
