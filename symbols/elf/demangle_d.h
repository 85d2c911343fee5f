/* Demangles D names. */
#pragma once

#include "core/base/text.h"

bool is_d_symbol(const char *symbol);

/* Appends the name. False if the symbol is not valid, or takes too much work. */
bool demangle_d(const char *symbol, bool with_arguments, struct buffer *name);

/* libiberty calls this, and our xmalloc. Its own would bring a second xmalloc into the link. */
void *xrealloc(void *old, size_t size);
