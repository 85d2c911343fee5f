/* Demangles C++, Rust, D, OCaml, Fortran and Ada names. */
#pragma once

#include "core/base/text.h"

struct ada_units;

enum name_form {
	NAME_SHORT, /* no argument list, return type or hash */
	NAME_FULL,
};

/* Replaces the buffer's text. A name that is not mangled loses only its symbol version. */
const char *demangle(const char *symbol, enum name_form form, struct buffer *name);

/*
 * Likewise, but names the function that an ELF symbol's code belongs to: a suffix such as ".cold"
 * is dropped. Ada is demangled only if `ada`, which may be NULL, has the symbol's unit.
 */
const char *demangle_function(const char *symbol, struct ada_units *ada, enum name_form form,
			      struct buffer *name);

/* False for Ada, whose symbols look like C's. */
bool is_mangled(const char *symbol);

/* Removes each ABI tag, such as [abi:cxx11], in place. */
char *remove_abi_tags(char *name);
