/* Reads inlined functions, files and lines from DWARF. Slow, and for one thread at a time. */
#pragma once

#include "symbols/dso/dso_private.h"
#include "symbols/dwarf/dwarf_definitions.h"
#include "symbols/dwarf/line_cache.h"

struct dwarf_reader;

/* NULL if the DSO has no DWARF that can be read. It borrows the DSO and `abandon`. */
struct dwarf_reader *dwarf_reader_create(struct dso *dso, struct downloader *downloader,
					 const atomic_bool *abandon);
void dwarf_reader_destroy(struct dwarf_reader *reader);

/* Read at first use, and lasts as long as the reader. */
never_null const struct dwarf_definitions *dwarf_reader_definitions(struct dwarf_reader *reader);

/* One function at an address. What is unknown is NULL or 0. */
struct dwarf_site {
	const char *name; /* still mangled */
	const char *file;
	uint32_t line;
	const char *label;   /* as from dwarf_definitions_label; NULL if that does not know it */
	const char *closure; /* for a Rust closure, its path: "shop::main::{closure#1}" */
	uint64_t outlined_entry; /* of a copy not inlined, if it is static and has no label */
	bool is_in_header;	 /* likewise, so other units may have copies of it */
};

struct dwarf_sites {
	size_t count;
	bool is_shared;				   /* its unit has several functions there */
	struct dwarf_site items[INLINE_DEPTH_MAX]; /* the real function first */
};

/* The text lasts until the next call. */
void dwarf_reader_sites(struct dwarf_reader *reader, uint64_t address, struct dwarf_sites *sites);
