/* Finds the targets of PLT stubs and IFUNC resolvers in machine code, in order to name them. */
#pragma once

#include "symbols/elf/elf_file.h"

struct addresses {
	size_t count;
	uint64_t items[64];
};

/*
 * These match byte patterns and do not disassemble, so the caller must check each result, for
 * example against a relocation or an unwind entry.
 */

/* Finds the GOT slots that the code may jump through. */
void code_jump_slots(const struct elf_file *file, uint64_t start, uint64_t size,
		     struct addresses *slots);

/* Finds the addresses that the code may load into a register. */
void code_taken_addresses(const struct elf_file *file, uint64_t start, uint64_t size,
			  struct addresses *taken);

/* Returns the target of a function that is only a jump, or 0. */
uint64_t code_jump_target(const struct elf_file *file, uint64_t start, uint64_t size);

/* Finds the relocation index that a lazy-binding stub pushes. */
bool code_lazy_stub(const struct elf_file *file, uint64_t start, uint32_t *relocation);
