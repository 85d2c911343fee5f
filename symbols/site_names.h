/* Combines an address's symbol and its DWARF into the names that are shown. */
#pragma once

#include "symbols/dwarf/dwarf_reader.h"

/* Returns how many sites there are, perhaps 0. Text that is new is in `arena`. */
size_t name_sites(struct dso *dso, struct dwarf_reader *reader, uint64_t address,
		  struct arena *arena, struct code_site sites[INLINE_DEPTH_MAX]);
