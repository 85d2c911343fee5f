/* Finds the function that a stub in the procedure linkage table calls. 64-bit files only. */
#pragma once

#include "symbols/elf/elf_file.h"

struct plt_stub {
	uint64_t start, end;
	const char *symbol; /* NULL if it has none */
	uint64_t resolver;  /* the IFUNC that it goes through, in place of a symbol; or 0 */
};

/* False if the address is in no stub. The code that all stubs share has no symbol or resolver. */
bool plt_find(const struct elf_file *file, uint64_t address, struct plt_stub *stub);
