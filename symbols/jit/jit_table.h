/*
 * The code that a runtime has compiled, from its perf map or jitdump. Runtimes reuse addresses, so
 * each address has a history, and an offset is an address with a generation in its top bits.
 */
#pragma once

#include "core/base/reader.h"
#include "symbols/elf/symbol_tree.h"

/* A zeroed struct is empty. */
struct jit_table {
	struct symbol_tree tree;
	uint64_t additions;
	uint64_t start_time; /* of the run: code that was replaced before it is not kept */

	/* An append-only list of the reused addresses, which is read without a lock. */
	_Atomic(struct jit_replacement *) replacements;
	struct jit_replacement *last;
};

/* One thread's private index of a table's replacements. A zeroed struct is empty. */
struct jit_history {
	struct symbol_tree tree;
	const struct jit_replacement *last;
};

/* The offset of the code that was at `address` at `time`. */
uint64_t jit_table_offset(const struct jit_table *table, uint64_t address, uint64_t time);

/* The same, but safe while another thread adds to the table. */
uint64_t jit_history_offset(struct jit_history *history, const struct jit_table *table,
			    uint64_t address, uint64_t time);

/* The symbol's bounds are offsets too. */
bool jit_table_find(const struct jit_table *table, uint64_t offset, struct symbol *symbol);

/*
 * These add the complete entries from the reader's position on, and stop before a partial one. They
 * return false if the file is damaged. `time` is for entries that have no timestamp.
 */
bool jit_read_map(struct jit_table *table, struct reader *file, uint64_t time);
bool jit_read_dump(struct jit_table *table, struct reader *file, uint64_t time);
