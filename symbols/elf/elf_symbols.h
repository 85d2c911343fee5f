/* Reads the entries of an ELF file's .symtab or .dynsym, in place. */
#pragma once

#include "symbols/elf/elf_file.h"

struct elf_symbols {
	struct reader entries, names, versions;
	size_t count;
	bool is_64_bit;
	bool damaged;
};

struct elf_symbol {
	const char *name; /* in .symtab it may end in "@VERSION" or "@@VERSION" */
	uint64_t address, size;
	uint8_t type, binding;
	bool defined;
	bool hidden;	  /* global in its source, but not exported */
	bool old_version; /* not the symbol's default version; known only in .dynsym */
};

/* The count is 0 where there is no such table. `file` may be NULL. */
struct elf_symbols elf_symtab(const struct elf_file *file);

/* Falls back to the dynamic segment, so it needs no section headers. */
struct elf_symbols elf_dynsym(const struct elf_file *file);

/* It does not read the name's bytes, which avoids page faults for most symbols. */
struct elf_symbol elf_symbol_at(const struct elf_symbols *symbols, size_t position);

/* Any number of symbols can share one huge name, so a pass over them all must skip such names. */
static inline bool symbol_is_too_long(const char *name)
{
	return strnlen(name, 4 * KIB) == 4 * KIB;
}

/* The length of a name without its version. */
static inline size_t symbol_name_length(const char *name)
{
	return strcspn(name, "@");
}
