/* Demangles C++ and Rust names. */
#pragma once

#include "core/base/text.h"

enum name_form {
	NAME_SHORT, /* no argument list, return type or hash */
	NAME_FULL,
};

/* Replaces the buffer's text. A name that is not mangled loses only its symbol version. */
const char *demangle(const char *symbol, enum name_form form, struct buffer *name);

static inline bool is_mangled(const char *symbol)
{
	return starts_with(symbol, "_Z") || starts_with(symbol, "_R");
}
