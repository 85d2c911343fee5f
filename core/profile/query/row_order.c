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

void snapshot_sort_rows(struct snapshot *snapshot)
{
	vec_sort(&snapshot->threads, heavier_thread_row);
	vec_sort(&snapshot->label_rows, heavier_label_row);
	vec_sort(&snapshot->libraries, heavier_library_row);
}
