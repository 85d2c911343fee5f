/* Finds runtime.moduledata in a Go binary. Its layout has no version: check each word used. */
#pragma once

#include "symbols/elf/elf_file.h"

#define GO_MODULE_WORDS 64

/* The first words of the structure, relocated. */
struct go_module {
	uint64_t words[GO_MODULE_WORDS];
};

/* It starts with the addresses of the function table and of its names. All zero if not found. */
struct go_module go_module_find(const struct elf_file *file, bool is_64_bit, uint64_t table,
				uint64_t names);
