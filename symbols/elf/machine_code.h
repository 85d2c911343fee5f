/* The little that naming reads from instructions: where stubs and resolvers lead. */
#pragma once

#include "symbols/elf/elf_file.h"

struct addresses {
	size_t count;
	uint64_t items[64];
};

/*
 * These match patterns of bytes and do not disassemble, so the caller checks each result against
 * something that it knows, such as a relocation or an unwind entry.
 */

/* The slots that the code may jump through. */
void code_jump_slots(const struct elf_file *file, uint64_t start, uint64_t size,
		     struct addresses *slots);

/* The addresses that the code may load into a register. */
void code_taken_addresses(const struct elf_file *file, uint64_t start, uint64_t size,
			  struct addresses *taken);

/* Where a function that is nothing but a jump goes, or 0. */
uint64_t code_jump_target(const struct elf_file *file, uint64_t start, uint64_t size);

/* Which relocation a stub that only starts lazy binding asks for. */
bool code_lazy_stub(const struct elf_file *file, uint64_t start, uint32_t *relocation);
