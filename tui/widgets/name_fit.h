/* Fits long C++ and Rust names into a column by dropping what says least. */
#pragma once

#include "core/base/alloc.h"

/*
 * Template arguments go first, the innermost before the rest, then leading namespaces. The result
 * may still be too wide if it has no such parts. The caller frees it.
 */
never_null char *name_shorten(const char *name, int width);
