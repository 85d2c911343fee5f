/* Demangles the names that a JIT lists, each once, when it is first shown. */
#pragma once

#include "core/base/map.h"
#include "symbols/elf/symbol_tree.h"

/* A zeroed struct is empty. */
struct jit_names {
	struct map by_listed; /* keyed by the address of the listed name */
	struct arena arena;
};

/* Sets the name and the signature of a listed symbol, if it is mangled. They last with `names`. */
void jit_demangle(struct jit_names *names, struct symbol *symbol);
void jit_names_free(struct jit_names *names);
