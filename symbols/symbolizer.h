/*
 * Names code. One thread asks; a worker of the symbolizer's own does what is slow (DWARF,
 * downloads), so a name may first come from the symbol table alone and improve later.
 */
#pragma once

#include "symbols/dwarf/line_cache.h"

/* The text lasts until the next call on the symbolizer, and is not yet safe for a terminal. */
struct code_name {
	const char *library; /* the DSO's name, or for kernel code its module's: "[ext4]" */
	uint64_t start, end; /* the real function, as offsets in the DSO; equal if unknown */
	bool provisional;    /* ask again once symbolizer_progress() has changed */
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

/* Abandons slow work in hand, so that quitting is prompt. */
void symbolizer_destroy(struct symbolizer *symbolizer);

/*
 * The best name so far; it never waits for slow work, but starts it. `offset` is inside the
 * instruction meant, so for a caller it is the return address less one.
 */
void symbolizer_name(struct symbolizer *symbolizer, struct dso *dso, uint64_t offset,
		     struct code_name *name);

/* Changes whenever a provisional name may have improved. Cheap enough for every redraw. */
uint64_t symbolizer_progress(struct symbolizer *symbolizer);

/* Waits for all slow work asked for so far, and reads JIT files to their end. */
void symbolizer_settle(struct symbolizer *symbolizer);

/* Whether DWARF reads or downloads are pending, so that symbolizer_settle would wait. */
bool symbolizer_is_busy(struct symbolizer *symbolizer);

/* These are for any thread. Names then stay as good as they are without the work left out. */
void symbolizer_skip_downloads(struct symbolizer *symbolizer);
void symbolizer_skip_slow_work(struct symbolizer *symbolizer);
struct download_progress symbolizer_download_progress(struct symbolizer *symbolizer);
