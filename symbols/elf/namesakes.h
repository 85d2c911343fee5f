/*
 * Relates a file's function symbols by name. It finds the function that a cold part or a clone
 * belongs to, and tells static functions of one name apart. The results depend only on the file.
 */
#pragma once

#include "core/base/map.h"
#include "core/base/text.h"
#include "symbols/elf/elf_symbols.h"

struct namesake {
	const char *name;
	uint64_t address;
	const char *file;  /* the name of its source file; "" if it is unknown or global */
	uint32_t unit;	   /* which entry named that file; 0 likewise */
	uint32_t previous; /* the one before with its base name: a position plus one, or 0 */
	uint8_t suffixes;
	bool is_global, is_function, is_ifunc;
};

/* Set the tables and zero the rest. They are read at first need. */
struct namesakes {
	struct elf_symbols symtab, dynsym;
	bool loaded;
	VEC(struct namesake) symbols; /* in the order of the tables */
	struct map last;	      /* by hash of the base name: a position plus one */
};

void namesakes_free(struct namesakes *namesakes);

/* Returns the start of the function that the symbol is a part of, or else its own address. */
uint64_t namesakes_owner(struct namesakes *namesakes, const char *symbol, uint64_t address);

/* Appends what tells a function from others of its name, if anything: "util.c" or "util.c #2". */
void namesakes_label(struct namesakes *namesakes, const char *symbol, uint64_t address,
		     struct buffer *label);

/* For a version that an IFUNC selects, such as "f.avx2", returns the IFUNC's symbol; else NULL. */
const char *namesakes_dispatcher(struct namesakes *namesakes, const char *symbol);
