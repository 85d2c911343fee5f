/* Finds a function by the name that a profile shows for it. */
#pragma once

#include "symbols/lookup.h"

/* As dso_find_symbols, but a name such as "parse [json.c]" or "f::{closure#1}" selects just one. */
void find_shown_function(struct dso *dso, const char *name, symbol_list *symbols);
