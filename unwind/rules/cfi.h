/* Compiles a row of DWARF call frame information, read with libdw, into a rule. */
#pragma once

#include <elfutils/libdw.h>

#include "core/base/arena.h"
#include "core/base/map.h"
#include "symbols/dso/eh_frame.h"
#include "unwind/rules/rule.h"

/* A DSO's call frame information. In a zeroed struct, nothing is open yet. */
struct cfi {
	/* The entry of .eh_frame that was last used. */
	uint64_t fde;
	char *image;
	Elf *image_elf;
	Dwarf_CFI *eh_frame;

	struct map known_rows; /* a list for each entry */
	struct arena rows;

	struct elf_view *view; /* NULL until the first search for .debug_frame */
	Dwarf *dwarf;
	Dwarf_CFI *debug_frame; /* which `dwarf` owns */
};

void cfi_close(struct cfi *cfi);

/*
 * Sets only the rule's form and offsets. `entry` is the address's FDE in .eh_frame, or NULL.
 * Returns false if no usable row covers the address.
 */
bool cfi_compile(struct cfi *cfi, struct dso *dso, const struct eh_frame_entry *entry,
		 uint64_t address, struct rule *rule);

enum saved_place cfi_find_register(struct cfi *cfi, struct dso *dso, uint64_t address,
				   unsigned number, int32_t *cfa_offset);
