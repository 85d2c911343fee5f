/* A class names only its package and its file, so the file is sought where build tools keep it. */
#pragma once

#include "core/base/vec.h"

typedef VEC(char *) source_paths;

/*
 * Adds the paths to try for "com/example/App.java", likeliest first. A relative one is from the
 * process's working folder. `pid` gives its class path, or is 0. The caller frees each.
 */
void package_source_paths(uint32_t pid, const char *path, source_paths *paths);
