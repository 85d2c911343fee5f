/* Recognises a function with no symbol by a string constant that it uses. */
#pragma once

#include "symbols/dso/dso.h"

/*
 * Whether the code between those virtual addresses loads the address of a string that starts with
 * `prefix`. It matches byte patterns, and may miss a load.
 */
bool code_uses_text(const struct dso *dso, uint64_t start, uint64_t end, const char *prefix);
