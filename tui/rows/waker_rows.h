/* The rows that say who ended a function's waits. */
#pragma once

#include "tui/rows/figures.h"

/* Whether the snapshot lists wakers, and the function has waits in it or in its callees. */
bool has_waker_rows(const struct ui *ui, const struct function *function);

/* Appends them under the last row. The heaviest waker starts expanded into its hottest path. */
void add_waker_rows(struct ui *ui, const struct function *function);

/* The rest is only for such rows. */
bool is_waker_row(const struct row *row);
void draw_waker_row(struct ui *ui, const struct row *row, struct pen *pen);
void describe_waker_row(const struct row *row, struct pen *pen);

/* Shows what the selected waker's thread did. */
void zoom_to_waker(struct ui *ui);
