/*
 * A libelf handle over selected sections, for libdw. Given the real file, libdw would decompress
 * without limit, modify the file's headers, and open any files that the sections name.
 */
#pragma once

#include <libelf.h>

#include "symbols/elf/decompress.h"
#include "symbols/elf/elf_file.h"

struct elf_view;

/* `file` supplies the machine type. If it is NULL, the view stays empty: do not finish it. */
never_null struct elf_view *elf_view_create(const struct elf_file *file);
void elf_view_destroy(struct elf_view *view);

/* The bytes must outlast the view. */
void elf_view_add(struct elf_view *view, const char *name, struct reader bytes);

/* Adds ".debug_NAME" of the file, decompressed; nothing if there is no such section. */
must_check struct error *elf_view_add_debug(struct elf_view *view, const char *name,
					    const atomic_bool *abandon);

/* Returns the section that was added under this name; empty if there is none. */
struct reader elf_view_bytes(const struct elf_view *view, const char *name);

/* Call it once, when all is added. The view owns the handle, which is NULL on failure. */
Elf *elf_view_finish(struct elf_view *view);
