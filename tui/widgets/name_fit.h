/* Fits long C++ and Rust names into a column by dropping the least informative parts. */
#pragma once

#include "core/base/alloc.h"

/*
 * Drops template arguments, the innermost first, then leading namespaces. The result may still be
 * too wide if it has no such parts. The caller frees it.
 */
never_null char *name_shorten(const char *name, int width);

/* The same for "package.Class.method": packages go first, and then the end of the class. */
never_null char *script_name_shorten(const char *name, int width);
