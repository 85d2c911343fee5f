/* Names the functions of an ELF file from all but DWARF. Any thread. */
#pragma once

#include "symbols/dso/dso_private.h"
#include "symbols/elf/symbol_tree.h"

/*
 * The function at an address of the file's own tables, which lasts as long as the DSO. NULL if
 * neither a symbol nor an unwind entry covers it.
 */
const struct symbol *dso_function_at(struct dso *dso, uint64_t address);
