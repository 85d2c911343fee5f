/* Names an ELF file's functions from every source but DWARF. Thread-safe. */
#pragma once

#include "symbols/dso/dso_private.h"
#include "symbols/elf/demangle.h"
#include "symbols/elf/symbol_tree.h"

/*
 * Returns the function at a virtual address of the file, or NULL if neither a symbol nor an unwind
 * entry covers it. The result lasts as long as the DSO.
 */
const struct symbol *dso_function_at(struct dso *dso, uint64_t address);

/* Likewise, but only among those that have been returned before. It needs no hold on the files. */
const struct symbol *dso_known_function_at(struct dso *dso, uint64_t address);

/* As demangle_function, with the file's Ada units. Call it after dso_function_at. */
const char *dso_demangle(struct dso *dso, const char *symbol, enum name_form form,
			 struct buffer *name);
