/*
 * A label in brackets after a function's name: "parse [json.c]" or "hash [shared]". It is part of
 * the name, so every format keeps it. The plain name becomes an alias, which searches match.
 */
#pragma once

#include "symbols/elf/symbol_tree.h"

#define SHARED_LABEL "shared"

/* The new texts are in `arena`. */
void site_add_label(struct code_site *site, const char *label, struct arena *arena);

/* The length of the name without its label. */
size_t length_without_label(const char *name);
