/* Sets of page numbers, as sorted ranges. A zeroed struct is empty. */
#pragma once

#include "core/base/vec.h"

struct page_range {
	uint64_t start, end;
};

typedef VEC(struct page_range) page_ranges;

static inline uint64_t range_size(struct page_range range)
{
	return range.end - range.start;
}

/* The aligned block of `size` pages that holds the page. The size is a power of two. */
static inline struct page_range range_block(uint64_t page, uint64_t size)
{
	return (struct page_range){page & ~(size - 1), (page | (size - 1)) + 1};
}

/* The range must not start before the last one does. It is merged with that if they meet. */
void ranges_append(page_ranges *set, struct page_range range);

/* Adds in any order. ranges_sort must follow, which also merges what meets. */
void ranges_add(page_ranges *set, struct page_range range);
void ranges_sort(page_ranges *set);

/* The range that holds the page, or NULL. */
const struct page_range *ranges_find(const page_ranges *set, uint64_t page);

/* Each returns a new set, for vec_free. */
page_ranges ranges_within(const page_ranges *set, struct page_range limits);
page_ranges ranges_without(const page_ranges *set, const page_ranges *removed);

void ranges_remove(page_ranges *set, const page_ranges *removed);
uint64_t ranges_size(const page_ranges *set);
