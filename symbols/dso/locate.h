/* Lists the paths where a mapped file may be, and checks that a file found there is that one. */
#pragma once

#include "symbols/dso/process_table.h"

struct candidate {
	struct process_fs *fs; /* borrowed */
	char *path;
	enum open_rule rule;
	bool user_supplied; /* from --symfs, so the inode is not compared */
};

/* The most likely first. A zeroed struct is empty. */
typedef VEC(struct candidate) candidate_list;

/* The mapping's path must not end in " (deleted)". */
void live_candidates(const struct process_table *table, const struct process_files *process,
		     const struct mapping_info *mapping, candidate_list *candidates);
void recorded_candidates(const char *symfs, const struct mapping_info *mapping,
			 candidate_list *candidates);
void candidates_free(candidate_list *candidates);

/* `status` is that of the candidate's path. */
bool file_matches_mapping(const struct elf_file *file, const struct stat *status,
			  const struct candidate *candidate, const struct mapping_info *mapping);

/* Whether two files, as in two containers, are copies of one build. */
bool files_are_copies(const struct elf_file *a, const struct elf_file *b);

/* Returns our own vdso, which all 64-bit processes on this kernel share; or NULL. */
struct elf_file *own_vdso(void);

/* Returns a live process's entry point (AT_ENTRY), or 0. */
uint64_t program_entry(uint32_t pid, bool is_64_bit);
