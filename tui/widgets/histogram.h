/* A histogram of durations, with one line for each range. */
#pragma once

#include "core/profile/query/waits/durations.h"
#include "tui/term/pen.h"

struct histogram_range {
	uint64_t from, to; /* `to` is not included */
	uint64_t count;
};

typedef VEC(struct histogram_range) histogram_ranges;

/* The finest ranges with round limits that fit in `lines`. Adjacent empty ones are merged. */
histogram_ranges histogram_of(const struct duration_row *row, int lines);

void histogram_draw_line(const histogram_ranges *ranges, size_t line, struct pen *pen);
