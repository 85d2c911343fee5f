/* Finds the files that hold what was stripped from a DSO, and checks that they are its own. */
#pragma once

#include "symbols/dso/dso_private.h"

/* The separate debug file, or NULL. The first call looks for it on this machine. Any thread. */
const struct elf_file *dso_debug_file(struct dso *dso);

/* The symbol table that Fedora compresses into .gnu_debugdata, or NULL. Any thread. */
const struct elf_file *dso_mini_debug_file(struct dso *dso);

/* The DSO's file or else its debug file, whichever has ".debug_NAME"; or NULL. */
const struct elf_file *dso_file_with(struct dso *dso, const char *name);

/* Takes a debug file that has been downloaded. */
void dso_adopt_debug_file(struct dso *dso, struct elf_file *file);

/* The file with this id in the directories of debug files, or else at `hint`; or NULL. */
struct elf_file *debug_file_by_id(struct dso *dso, const struct build_id *id, const char *hint);

/* A file that the DSO's own files name, opened with its owner's rights; or NULL. */
struct elf_file *debug_file_at(struct dso *dso, const char *path);

/* `name` if it is absolute, or else the path of that name beside `path`. The caller frees it. */
never_null char *path_beside(const char *path, const char *name);

/* A build id's path in perf's cache, ~/.debug. The caller frees it. */
never_null char *perf_cache_path(const struct build_id *id, const char *suffix);
