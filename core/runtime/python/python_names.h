/* What the names of files and functions say about CPython. See `struct runtime`. */
#pragma once

#include "core/model/model.h"

/* Whether a file of this name holds the interpreter and no program that embeds it. */
bool python_is_interpreter_file(const char *name);

bool python_is_machinery(const struct library_info *library, const char *function);
bool python_is_installed_source(const char *path);
