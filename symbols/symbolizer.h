/*
 * Turns DSO offsets into names, for one calling thread. A worker thread does the slow work (DWARF,
 * downloads), so a name may first come from the symbol table alone and improve later.
 */
#pragma once

#include "symbols/dwarf/line_cache.h"

/* The text lasts until the next call on the symbolizer, and is not yet safe for a terminal. */
struct code_name {
	const char *library; /* the DSO's name, or for kernel code its module's: "[ext4]" */
	uint64_t start, end; /* the real function, as offsets in the DSO; equal if unknown */
	bool provisional;    /* look it up again once symbolizer_progress() has changed */
	size_t site_count;   /* at least 1 */
	struct code_site sites[INLINE_DEPTH_MAX]; /* the real function first, the innermost last */
};

struct symbolizer_options {
	bool no_inline; /* symbol tables only: no inlined frames, files or lines */

	/* Called on the worker thread when progress changes or it stops being busy. May be NULL. */
	void (*on_progress)(void *context);
	void *context;
};

struct symbolizer;

never_null struct symbolizer *symbolizer_create(const struct symbolizer_options *options,
						struct notices *notices);

/* Abandons pending slow work, so that quitting is prompt. */
void symbolizer_destroy(struct symbolizer *symbolizer);

/*
 * Finds the best name so far. It starts slow work, but never waits for it. `offset` must be inside
 * the instruction, so for a caller it is the return address minus one.
 */
void symbolizer_name(struct symbolizer *symbolizer, struct dso *dso, uint64_t offset,
		     struct code_name *name);

/*
 * As dso_drop_files. If the DSO is retired, the worker also drops its own hold, as soon as it has
 * done the work requested so far. Those offsets can be named again after that.
 */
void symbolizer_drop_files(struct symbolizer *symbolizer, struct dso *dso);

/* Changes whenever a provisional name may have improved. Cheap enough for every redraw. */
uint64_t symbolizer_progress(struct symbolizer *symbolizer);

/* Waits for all slow work requested so far, and reads JIT files to their end. */
void symbolizer_settle(struct symbolizer *symbolizer);

/* Whether DWARF reads or downloads are pending, so that symbolizer_settle would wait. */
bool symbolizer_is_busy(struct symbolizer *symbolizer);

/* These are thread-safe. After a skip, the names that needed that work do not improve. */
void symbolizer_skip_downloads(struct symbolizer *symbolizer);
void symbolizer_skip_slow_work(struct symbolizer *symbolizer);
struct download_progress symbolizer_download_progress(struct symbolizer *symbolizer);
