/*
 * A libelf handle over sections of our choosing, for libdw. Left to itself, libdw would decompress
 * without limit, into the file's own headers, and open whatever files the sections name.
 */
#pragma once

#include <libelf.h>

#include "symbols/elf/decompress.h"
#include "symbols/elf/elf_file.h"

struct elf_view;

/* `file` gives the machine. If it is NULL, the view stays empty and unfinished. */
never_null struct elf_view *elf_view_create(const struct elf_file *file);
void elf_view_destroy(struct elf_view *view);

/* The bytes must outlast the view. */
void elf_view_add(struct elf_view *view, const char *name, struct reader bytes);

/* Adds ".debug_NAME" of the file, decompressed; nothing if there is no such section. */
must_check struct error *elf_view_add_debug(struct elf_view *view, const char *name,
					    const atomic_bool *abandon);

/* What has been added under this name; empty if nothing. */
struct reader elf_view_bytes(const struct elf_view *view, const char *name);

/* Call it once, when all is added. The view owns the handle, which is NULL on failure. */
Elf *elf_view_finish(struct elf_view *view);
