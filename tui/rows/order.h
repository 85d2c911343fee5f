/* The order of functions and libraries in a list. */
#pragma once

#include "tui/rows/figures.h"

struct sortable {
	const char *name, *library;
	const uint64_t *self, *total;
};

/* Compares by ui->sort, for qsort. */
int order_compare(const struct ui *ui, const struct sortable *a, const struct sortable *b);

/* Brings ui->cache.sorted up to date with the snapshot and ui->sort. */
void order_functions(struct ui *ui);
