/* Finds a DSO's separate debug files, and checks that they are from the same build. */
#pragma once

#include "symbols/dso/dso_private.h"

/* Returns the separate debug file, or NULL. The first call searches local paths. Thread-safe. */
const struct elf_file *dso_debug_file(struct dso *dso);

/* Returns the MiniDebugInfo symbol table in .gnu_debugdata, or NULL. Thread-safe. */
const struct elf_file *dso_mini_debug_file(struct dso *dso);

/* Returns the DSO's file or else its debug file, whichever has ".debug_NAME"; or NULL. */
const struct elf_file *dso_file_with(struct dso *dso, const char *name);

/* Takes ownership of a downloaded debug file, and uses it if it matches the DSO. */
void dso_adopt_debug_file(struct dso *dso, struct elf_file *file);

/* Opens the file with this id in the debug directories, or else at `hint`; or returns NULL. */
struct elf_file *debug_file_by_id(struct dso *dso, const struct build_id *id, const char *hint);

/* Opens a path from the DSO's debug information, with its owner's credentials; or returns NULL. */
struct elf_file *debug_file_at(struct dso *dso, const char *path);

/* Resolves `name` relative to the directory of `path`. The caller frees the result. */
never_null char *path_beside(const char *path, const char *name);

/* A build id's path in perf's cache, ~/.debug. The caller frees it. */
never_null char *perf_cache_path(const struct build_id *id, const char *suffix);
