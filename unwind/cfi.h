/* Turns a row of DWARF call frame information, as libdw gives it, into a rule. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/rule.h"

/* A DSO's tables. Zero is one with nothing opened yet. */
struct cfi {
	/* The entry of .eh_frame that was last asked about. */
	uint64_t fde;
	char *image;
	Elf *image_elf;
	Dwarf_CFI *eh_frame;

	bool tried_debug_frame;
	Dwarf *dwarf;
	Dwarf_CFI *debug_frame; /* which `dwarf` owns */
};

void cfi_close(struct cfi *cfi);

/* Sets the form and the offsets. False if no usable row covers the address. */
bool cfi_compile(struct cfi *cfi, struct dso *dso, uint64_t address, struct rule *rule);

enum saved_place cfi_find_register(struct cfi *cfi, struct dso *dso, uint64_t address,
				   unsigned number, int32_t *cfa_offset);
