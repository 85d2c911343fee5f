/* A .dwp file joins a program's .dwo files. Older libdw cannot read one, but can read its parts. */
#pragma once

#include "symbols/elf/elf_view.h"

/* Adds one unit's share of the package's sections to `unit`. False if it is not there. */
bool dwarf_package_add_unit(const struct elf_view *package, uint64_t unit_id,
			    struct elf_view *unit);
