#include "core/pipeline/memory/page_ranges.h"

void ranges_append(page_ranges *set, struct page_range range)
{
	if (range.start >= range.end)
		return;
	if (set->count && vec_last(set).end >= range.start)
		vec_last(set).end = MAX(vec_last(set).end, range.end);
	else
		vec_push(set, range);
}

void ranges_add(page_ranges *set, struct page_range range)
{
	if (set->count && range.start < vec_last(set).start)
		vec_push(set, range);
	else
		ranges_append(set, range);
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct page_range *)a)->start,
		       ((const struct page_range *)b)->start);
}

void ranges_sort(page_ranges *set)
{
	size_t count = set->count;

	vec_sort(set, compare_starts);
	set->count = 0;
	for (size_t i = 0; i < count; i++)
		ranges_append(set, set->items[i]);
}

/* The position of the first range that ends after the page. */
static size_t first_after(const page_ranges *set, uint64_t page)
{
	size_t low = 0, high = set->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (set->items[middle].end <= page)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct page_range *ranges_find(const page_ranges *set, uint64_t page)
{
	size_t at = first_after(set, page);

	return at < set->count && set->items[at].start <= page ? &set->items[at] : NULL;
}

page_ranges ranges_within(const page_ranges *set, struct page_range limits)
{
	page_ranges found = {0};

	for (size_t at = first_after(set, limits.start);
	     at < set->count && set->items[at].start < limits.end; at++)
		ranges_append(&found, (struct page_range){MAX(set->items[at].start, limits.start),
							  MIN(set->items[at].end, limits.end)});
	return found;
}

page_ranges ranges_without(const page_ranges *set, const page_ranges *removed)
{
	page_ranges left = {0};

	vec_each(range, set) {
		uint64_t start = range->start;

		for (size_t at = first_after(removed, start);
		     at < removed->count && removed->items[at].start < range->end; at++) {
			ranges_append(&left, (struct page_range){start, removed->items[at].start});
			start = removed->items[at].end;
		}
		ranges_append(&left, (struct page_range){start, range->end});
	}
	return left;
}

void ranges_remove(page_ranges *set, const page_ranges *removed)
{
	page_ranges left = ranges_without(set, removed);

	vec_free(set);
	*set = left;
}

uint64_t ranges_size(const page_ranges *set)
{
	uint64_t size = 0;

	vec_each(range, set)
		size += range_size(*range);
	return size;
}
