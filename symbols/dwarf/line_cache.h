/* The answers that slow work has given about one DSO's addresses. Any thread. */
#pragma once

#include "symbols/download/download.h"
#include "symbols/dso/dso.h"
#include "symbols/elf/symbol_tree.h"

#define INLINE_DEPTH_MAX 48

/* As in struct code_name, but the count may be 0, and the real function's name NULL. */
struct address_lines {
	size_t site_count;
	struct code_site sites[];
};

/* It lasts as long as the DSO. NULL if there is none yet. */
const struct address_lines *dso_lines_get(struct dso *dso, uint64_t address);

/* Demangles and copies the sites. */
void dso_lines_put(struct dso *dso, uint64_t address, const struct code_site *sites, size_t count);

/* Whether a download could bring something, and has not been tried. */
bool dso_awaits_download(struct dso *dso);
void dso_download_debug_file(struct dso *dso, struct downloader *downloader);

bool dso_has_dwarf(struct dso *dso);
