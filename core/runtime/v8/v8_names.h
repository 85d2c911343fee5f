/* Which names belong to Node and V8, and which files to installed packages. */
#pragma once

#include "core/model/model.h"

#define V8_BUILTIN_PATH "<builtin>"

/* The path for a script's name, which may be NULL and is changed. */
const char *v8_script_path(char *name);

bool v8_is_node_file(const char *name);
bool v8_is_machinery(const struct library_info *library, const char *function);
bool v8_is_installed_source(const char *path);
