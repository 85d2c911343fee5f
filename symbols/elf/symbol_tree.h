/* A red-black tree from disjoint address ranges to symbols. A zeroed struct is empty. */
#pragma once

#include <bsd/sys/tree.h>

#include "core/base/arena.h"

/* Whether a linker or compiler folded several identical functions into this code. */
enum sharing {
	NOT_SHARED,
	PROBABLY_SHARED, /* only DWARF could tell its names from aliases */
	SHARED,
};

/* A function, or one contiguous part of it, ready to show. */
struct symbol {
	uint64_t start, end;
	const char *name;
	const char *signature, *aliases; /* as in struct code_site */
	const char *module;		 /* the kernel module, or NULL */
	bool nameless;			 /* it has no symbol, and `name` is only a location */

	/* These are for ELF files only. */
	bool is_local;
	enum sharing sharing;
	uint64_t entry;		       /* the start of the function that it is a part of */
	const struct code_site *plain; /* its names without their label; NULL if they have none */
};

/* One function at an address: the real one, or one that was inlined there. */
struct code_site {
	const char *name;      /* demangled, with no argument list or symbol version; never NULL */
	const char *signature; /* the full demangled name, or NULL if that is `name` */
	const char *aliases;   /* its other names, one a line, or NULL */
	const char *file;      /* NULL if unknown */
	uint32_t line;	       /* of the address, or of the call that was inlined; 0 if unknown */
};

struct symbol_range {
	RB_ENTRY(symbol_range) links;
	uint64_t start, end;
	const struct symbol *symbol;
};

struct symbol_tree {
	RB_HEAD(symbol_ranges, symbol_range) ranges;
	struct arena arena; /* the nodes, and any of the owner's data with the same lifetime */
};

/* The first range that ends after the address, and so may hold it; or NULL. */
struct symbol_range *symbol_tree_from(const struct symbol_tree *tree, uint64_t address);

const struct symbol *symbol_tree_find(const struct symbol_tree *tree, uint64_t address);

/* Replaces any ranges that it overlaps. An empty range is ignored. */
void symbol_tree_insert(struct symbol_tree *tree, uint64_t start, uint64_t end,
			const struct symbol *symbol);

/* Removes every range. Memory in the arena stays valid. */
void symbol_tree_clear(struct symbol_tree *tree);
void symbol_tree_free(struct symbol_tree *tree);
