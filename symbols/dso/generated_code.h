/* Tells memory that a runtime generates code in from a library that could not be read. */
#pragma once

#include "symbols/dso/locate.h"

/* Whether the path is one of the kernel's names for memory with no file. */
bool is_anonymous(const char *path);

/* Whether it is where runtimes and huge-page libraries keep memory. Binaries can be there too. */
bool may_be_memory(const char *path);

/*
 * Whether a mapped file, for which no ELF file was found at `candidates`, is a runtime's scratch
 * file. If in doubt it is not, so that a perf map never renames a library.
 */
bool is_scratch_file(const struct process_files *process, const struct mapping_info *mapping,
		     const candidate_list *candidates);
