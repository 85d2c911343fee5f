/* Caches the inlined functions and lines that the worker read for a DSO. Thread-safe. */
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

/* Returns NULL if the address has not been read yet. The result lasts as long as the DSO. */
const struct address_lines *dso_lines_get(struct dso *dso, uint64_t address);

/* Copies the sites. */
void dso_lines_put(struct dso *dso, uint64_t address, const struct code_site *sites, size_t count);

/* The rest needs a hold on the DSO's files. */

/* Whether the DSO lacks a debug file, and a download is possible and has not been tried. */
bool dso_awaits_download(struct dso *dso);
void dso_download_debug_file(struct dso *dso, struct downloader *downloader);

bool dso_has_dwarf(struct dso *dso);
