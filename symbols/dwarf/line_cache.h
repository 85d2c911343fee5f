/* The answers that slow work has given about one DSO's addresses. Any thread. */
#pragma once

#include "symbols/dso/dso.h"

#define INLINE_DEPTH_MAX 48

/* One function at an address: the real one, or one that was inlined there. */
struct code_site {
	const char *name;      /* demangled, with no argument list or symbol version; never NULL */
	const char *signature; /* the full demangled name, or NULL if that is `name` */
	const char *aliases;   /* its other names, one a line, or NULL */
	const char *file;      /* NULL if unknown */
	uint32_t line;	       /* of the address, or of the call that was inlined; 0 if unknown */
};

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
void dso_download_tried(struct dso *dso);

bool dso_has_dwarf(struct dso *dso);
