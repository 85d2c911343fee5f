/*
 * A symbol table's raw entries, sorted by address. Few are ever sampled, so an entry is demangled
 * and made a `struct symbol` only when it is looked up. A zeroed struct is empty.
 */
#pragma once

#include "core/base/vec.h"
#include "symbols/elf/demangle.h"
#include "symbols/elf/symbol_tree.h"

/* Of several names for one address, the one with the lowest rank is shown. */
enum symbol_rank {
	RANK_PUBLIC,
	RANK_OLD_VERSION,
	RANK_LOCAL,
	RANK_LABEL,    /* not marked as a function */
	RANK_INFERRED, /* the name of an IFUNC or a jump that leads here */
};

struct index_entry {
	uint64_t start;
	const char *name; /* borrowed */
	uint32_t size;	  /* 0 if unknown */
	uint16_t module;  /* for the kernel: the module's id, or 0 */
	uint8_t rank;
	bool is_weak : 1;
	bool is_private : 1; /* known only in its own source file */
};

struct symbol_index {
	VEC(struct index_entry) entries;
};

/* The entries that start at one address. */
struct index_match {
	const struct index_entry *first;
	size_t count;
	uint64_t size;	   /* the largest of their sizes */
	uint64_t from, to; /* the range around the address that has the same result */
};

/* Call it after adding entries. */
void symbol_index_sort(struct symbol_index *index);

/*
 * Finds the innermost function that contains the address, or else the entries just before it if
 * they have no size. If there is neither, it returns false and sets only `from` and `to`.
 */
bool symbol_index_find(const struct symbol_index *index, uint64_t address,
		       struct index_match *match);

/* The entries that start where this one does. The count is 0 if it is the end of the index. */
struct index_match symbol_index_group(const struct symbol_index *index,
				      const struct index_entry *entry);

enum symbol_rank index_entry_rank(const struct index_entry *entry);

/* The entry whose name is shown. */
const struct index_entry *index_match_best(const struct index_match *match);

/* The match's other names become aliases of `shown`, a symbol. `ada` may be NULL. */
never_null struct symbol *symbol_from_match(const struct index_match *match, const char *shown,
					    struct ada_units *ada, struct arena *arena);
