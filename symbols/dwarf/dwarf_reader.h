/* Reads inlined functions, files and lines from DWARF. Slow, and for one thread at a time. */
#pragma once

#include "symbols/dso/dso_private.h"
#include "symbols/dwarf/line_cache.h"

struct dwarf_reader;

/* NULL if the DSO has no DWARF that can be read. It borrows the DSO and `abandon`. */
struct dwarf_reader *dwarf_reader_create(struct dso *dso, struct downloader *downloader,
					 const atomic_bool *abandon);
void dwarf_reader_destroy(struct dwarf_reader *reader);

/*
 * The functions at an address, the real one first, with names that are still mangled and NULL where
 * unknown. The text lasts until the next call.
 */
size_t dwarf_reader_sites(struct dwarf_reader *reader, uint64_t address,
			  struct code_site sites[INLINE_DEPTH_MAX]);
