/*
 * Demangles GNAT's names. "shop__total" could be C as well, so a symbol counts as Ada only if the
 * file has an Ada unit of that name.
 */
#pragma once

#include "core/base/map.h"
#include "core/base/text.h"
#include "symbols/elf/elf_symbols.h"

/* Set the tables and zero the rest. They are read at first need. */
struct ada_units {
	struct elf_symbols symtab, dynsym;
	bool loaded;
	struct map roots; /* a set: hashes of the first parts of the units' names */
};

void ada_units_free(struct ada_units *units);

bool is_ada_symbol(struct ada_units *units, const char *symbol);

/* Appends the name. False if the symbol is not valid. */
bool demangle_ada(const char *symbol, struct buffer *name);
