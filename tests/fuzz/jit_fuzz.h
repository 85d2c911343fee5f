/* What the targets for perf maps and jitdumps share. */
#pragma once

#include "symbols/jit/jit_table.h"
#include "tests/fuzz/fuzz.h"

static inline void check_jit_range(const struct jit_table *table, const struct symbol_range *range)
{
	static const uint64_t times[] = {0, 1, UINT64_MAX};
	struct symbol symbol;

	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		uint64_t offset = jit_table_offset(table, range->end - 1, times[i]);

		promise(jit_table_find(table, offset, &symbol));
		promise(symbol.start <= offset && offset < symbol.end && *symbol.name);
	}
}

/* Reads the file in two steps, as if it had grown. */
static inline int fuzz_jit_file(bool (*read)(struct jit_table *, struct reader *, uint64_t),
				const uint8_t *data, size_t size)
{
	struct reader file = reader_over(data, size / 2);
	struct jit_table table = {0};
	const struct symbol_range *range;

	if (read(&table, &file, 1)) {
		file.size = size;
		read(&table, &file, 2);
	}
	promise(!file.failed && file.position <= size);
	for (uint64_t at = 0; (range = symbol_tree_from(&table.tree, at)); at = range->end) {
		promise(at <= range->start && range->start < range->end);
		check_jit_range(&table, range);
	}
	symbol_tree_free(&table.tree);
	return 0;
}
