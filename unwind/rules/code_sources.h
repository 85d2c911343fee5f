/* Gives the inference a DSO's machine code: from its file, or from a process that generated it. */
#pragma once

#include "symbols/dso/address_map.h"
#include "unwind/infer/path_search.h"

/* The pages of generated code that were last read. A zeroed struct is empty. */
struct code_pages {
	struct map by_address;
	uint64_t reading; /* counts the sources, each of which reads a page anew */
};

void code_pages_free(struct code_pages *pages);

#define CODE_SOURCE_PAGES 4

/* The first few pages of generated code that a source has read, to tell later if they changed. */
struct code_version {
	uint64_t pages[CODE_SOURCE_PAGES]; /* their addresses; the rest are 0 */
	uint64_t hash;
};

struct dso_code {
	struct code_source source;
	struct dso *dso;
	struct code last; /* of a file: the segment that was last used, or the one function */

	/* For a JIT DSO. */
	struct address_map *map;
	struct code_pages *pages;
	struct code_version version;
};

/* Addresses are the file's virtual addresses. */
struct dso_code code_of_file(struct dso *dso);

/* The same, with nothing outside the function. */
struct dso_code code_of_function(struct dso *dso, uint64_t start, uint64_t end);

/*
 * Addresses are the process's. The code is read now, later than the sample; once the process has
 * exited, it is what was last read.
 */
struct dso_code code_of_jit(struct dso *dso, struct address_map *map, struct code_pages *pages);

/* `code` must not have read anything yet. Pages that cannot be read count as unchanged. */
bool code_has_changed(struct dso_code *code, const struct code_version *version);
