/*
 * Reads a file's pointers as the loader would set them, for a load at the file's own addresses.
 * Some linkers leave such a word zero, and give its value only in a relocation.
 */
#pragma once

#include "symbols/elf/elf_file.h"

struct relocated_word {
	uint64_t address, value;
};

/* The dynamic relocations that carry their own values; empty for a 32-bit file. */
struct reader elf_relocations(const struct elf_file *file);

/* Steps to the next relocation that needs no symbol. False at the end. */
bool elf_next_relocated_word(struct reader *relocations, struct relocated_word *word);

/* Returns a relocated copy of `bytes`, which are the file's at `address`. The caller frees it. */
never_null uint8_t *elf_relocated_copy(const struct elf_file *file, uint64_t address,
				       struct reader bytes);
