#include "core/profile/query/row_order.h"

#define HEAVIER_FIRST(type, weight, tie)                                                           \
	static int heavier_##type(const void *left, const void *right)                             \
	{                                                                                          \
		const struct type *a = left, *b = right;                                           \
		return COMPARE(b->weight, a->weight) ?: (tie);                                     \
	}

HEAVIER_FIRST(thread_row, weight[0], COMPARE(a->tid, b->tid) ?: strcmp(a->comm, b->comm))
HEAVIER_FIRST(label_row, weight, strcmp(a->text, b->text))
HEAVIER_FIRST(library_row, self[0], strcmp(a->identity, b->identity))
HEAVIER_FIRST(backtrace, weight, COMPARE(a->leaf, b->leaf))

/* A partial sort: sorting a million to show a screenful would dominate the query's time. */
static void keep_heaviest_backtraces(struct snapshot *snapshot, size_t wanted)
{
	struct backtrace *all = snapshot->backtraces.items;
	size_t kept = 0;
	bool has_cutoff = false;

	for (size_t i = 0; i < snapshot->backtraces.count; i++) {
		if (has_cutoff && heavier_backtrace(&all[i], &all[wanted - 1]) > 0)
			continue;
		all[kept++] = all[i];
		if (kept / 2 >= wanted) {
			qsort(all, kept, sizeof(*all), heavier_backtrace);
			kept = wanted;
			has_cutoff = true;
		}
	}
	snapshot->backtraces.count = kept;
	vec_sort(&snapshot->backtraces, heavier_backtrace);
	snapshot->backtraces.count = MIN(kept, wanted);
	vec_trim(&snapshot->backtraces);
}

void snapshot_sort_rows(struct snapshot *snapshot)
{
	vec_sort(&snapshot->threads, heavier_thread_row);
	vec_sort(&snapshot->label_rows, heavier_label_row);
	vec_sort(&snapshot->libraries, heavier_library_row);
	keep_heaviest_backtraces(snapshot, snapshot->query.backtraces);
}
