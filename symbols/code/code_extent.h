/* Finds where a function ends by following its instructions. x86-64 and aarch64 only. */
#pragma once

#include "core/base/map.h"
#include "symbols/elf/elf_file.h"

/* How far from an address these look. */
#define CODE_EXTENT_MAX (128 * KIB)

/*
 * Fills a set with the addresses around `address` that nearby code calls, each the start of a
 * function. It matches bytes and does not disassemble, so a few may be false.
 */
void code_find_called(const struct elf_file *file, uint64_t address, struct map *called);

struct code_bounds {
	uint64_t start, limit;
	const struct map *called;
};

/* Returns the end of the last instruction that the start leads to, other than by a call. */
uint64_t code_reach(const struct elf_file *file, const struct code_bounds *bounds);

/*
 * Likewise, where unnamed functions may follow. It takes a forward jump for a tail call unless the
 * target leads back, and ends before the first code that it has not reached.
 */
uint64_t code_certain_end(const struct elf_file *file, const struct code_bounds *bounds);
