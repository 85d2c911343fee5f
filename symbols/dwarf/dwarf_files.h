/* Opens a DSO's DWARF for libdw, with the dwz, .dwp and .dwo files that it refers to. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/download/download.h"
#include "symbols/dso/dso_private.h"

#define LONGEST_ORIGIN_CHAIN 8

/* A zeroed struct is closed. */
struct dwarf_file {
	Dwarf *dwarf;
	struct elf_view *view;
	struct elf_file *owned;
	struct dwarf_file *shared;  /* the dwz supplementary file */
	struct dwarf_file *package; /* its .dwp file; NULL until the first search */
};

/* A failure is recorded with dso_set_problem. */
bool dwarf_file_open(struct dso *dso, struct downloader *downloader, const atomic_bool *abandon,
		     struct dwarf_file *file);

/* Finds a skeleton's split unit, in the DSO's .dwp file or in a .dwo file. */
bool dwarf_file_open_split(struct dso *dso, struct dwarf_file *parent, Dwarf_Die *skeleton,
			   struct dwarf_file *file, Dwarf_Die *unit);

void dwarf_file_close(struct dwarf_file *file);

/* Unlike dwarf_attr_integrate, these never make libdw open a file. NULL or 0 if it is absent. */
const char *die_text(Dwarf_Die *die, unsigned attribute);
uint64_t die_number(Dwarf_Die *die, unsigned attribute);

/* Moves to the entry that this one is an instance or the definition of. False if there is none. */
bool die_to_origin(Dwarf_Die *die);

/* Follows those links to their end. */
Dwarf_Die die_declaration(Dwarf_Die die);
