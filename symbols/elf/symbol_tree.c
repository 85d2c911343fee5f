#include "symbols/elf/symbol_tree.h"

static int compare_ranges(const struct symbol_range *a, const struct symbol_range *b)
{
	return COMPARE(a->start, b->start);
}

/* NOLINTNEXTLINE: the macro's code is the library's. */
RB_GENERATE_INTERNAL(symbol_ranges, symbol_range, links, compare_ranges,
		     __attribute__((unused)) static)

struct symbol_range *symbol_tree_from(const struct symbol_tree *tree, uint64_t address)
{
	struct symbol_range *found = NULL;

	for (struct symbol_range *range = RB_ROOT(&tree->ranges); range;) {
		if (range->end > address) {
			found = range;
			range = RB_LEFT(range, links);
		} else {
			range = RB_RIGHT(range, links);
		}
	}
	return found;
}

const struct symbol *symbol_tree_find(const struct symbol_tree *tree, uint64_t address)
{
	const struct symbol_range *range = symbol_tree_from(tree, address);

	return range && range->start <= address ? range->symbol : NULL;
}

static void add_range(struct symbol_tree *tree, struct symbol_range *spare, uint64_t start,
		      uint64_t end, const struct symbol *symbol)
{
	struct symbol_range *range = spare ?: arena_alloc(&tree->arena, sizeof(*range));

	*range = (struct symbol_range){.start = start, .end = end, .symbol = symbol};
	RB_INSERT(symbol_ranges, &tree->ranges, range);
}

void symbol_tree_insert(struct symbol_tree *tree, uint64_t start, uint64_t end,
			const struct symbol *symbol)
{
	struct symbol_range *old, *spare = NULL;

	if (start >= end)
		return;
	while ((old = symbol_tree_from(tree, start)) && old->start < end) {
		uint64_t old_end = old->end;

		if (old->start < start) {
			old->end = start;
			if (old_end > end)
				add_range(tree, NULL, end, old_end, old->symbol);
		} else if (old_end > end) {
			old->start = end;
		} else {
			spare = RB_REMOVE(symbol_ranges, &tree->ranges, old);
		}
	}
	add_range(tree, spare, start, end, symbol);
}

void symbol_tree_clear(struct symbol_tree *tree)
{
	RB_INIT(&tree->ranges);
}

void symbol_tree_free(struct symbol_tree *tree)
{
	symbol_tree_clear(tree);
	arena_free(&tree->arena);
}
