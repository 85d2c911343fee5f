/*
 * A symbol table's raw entries, sorted by address. Few of them are ever sampled, so only then is
 * one demangled, chosen from among its aliases and made a `struct symbol`. Zero is empty.
 */
#pragma once

#include "core/base/vec.h"
#include "symbols/elf/symbol_tree.h"

/* Which of several names for one address is shown: the lowest. */
enum symbol_rank {
	RANK_PUBLIC,
	RANK_OLD_VERSION,
	RANK_LOCAL,
	RANK_LABEL,    /* not marked as a function */
	RANK_INFERRED, /* the name of a function that leads here */
};

struct index_entry {
	uint64_t start;
	const char *name; /* borrowed */
	uint32_t size;	  /* 0 if unknown */
	uint16_t module;  /* the owner's own */
	uint8_t rank;
};

struct symbol_index {
	VEC(struct index_entry) entries;
};

/* The entries that start at one address. */
struct index_match {
	const struct index_entry *first;
	size_t count;
	uint64_t size;	   /* the greatest of theirs */
	uint64_t from, to; /* around the address, where no other entry is a better match */
};

/* Call it after adding entries. */
void symbol_index_sort(struct symbol_index *index);

/*
 * The innermost function that holds the address, or else the entries just before it if they have no
 * size. If neither, it returns false and sets only `from` and `to`.
 */
bool symbol_index_find(const struct symbol_index *index, uint64_t address,
		       struct index_match *match);

never_null struct symbol *symbol_from_match(const struct index_match *match, struct arena *arena);
