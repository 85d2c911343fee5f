/* Finds the extent of a symbol with no size, and the function that an assembler's label is in. */
#pragma once

#include "symbols/dso/dso_private.h"
#include "symbols/elf/symbol_index.h"

/*
 * Changes a match with no size to the function that it starts or is a label of, with a size, which
 * is 0 if unknown. `complete` says that every function has a symbol. `from` and `to` do not change.
 */
void find_unsized_function(struct dso *dso, const struct symbol_index *index, bool complete,
			   struct index_match *match);
