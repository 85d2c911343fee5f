/*
 * When a DSO's files are open. A reference keeps only a DSO's identity, its conversions, and the
 * names and lines that have been looked up. Reading its file or its debug files takes a hold, and
 * the last hold to go closes them. Thread-safe.
 *
 * The cache has a hold while the DSO is in any address map, which covers the analyser's reads.
 * Later it retires the DSO: its hold goes to the profile, which names the frames and drops it.
 */
#pragma once

#include "symbols/dso/dso.h"

struct elf_file;

/* False if the files are closed, or the DSO has none. */
must_check bool dso_hold_files(struct dso *dso);
void dso_drop_files(struct dso *dso);

/* As dso_hold_files, but if they are closed it tries the DSO's path. The error says why not. */
must_check struct error *dso_reopen_files(struct dso *dso);

/* As dso_hold_files, but if they are closed it tries elf_file_reopen with `opened`. */
must_check bool dso_reopen_files_from(struct dso *dso, struct elf_file *opened);

/* Whether the cache has given up its hold. */
bool dso_is_retired(const struct dso *dso);
