/* Reads the file names of a unit's line table. libdw would decode and keep all its rows as well. */
#pragma once

#include "symbols/dwarf/dwarf_files.h"

/* By the number that DW_AT_decl_file gives. They have no folder, and point into the sections. */
typedef VEC(const char *) file_name_list;

void dwarf_read_file_names(const struct dwarf_file *file, Dwarf_Die *unit, file_name_list *names);
