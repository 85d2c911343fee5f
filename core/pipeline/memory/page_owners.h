/*
 * A table from page numbers to their owners, with a bit for each page. Use it where single pages
 * change in any order. A zeroed struct is empty.
 */
#pragma once

#include "core/base/map.h"
#include "core/pipeline/memory/page_ranges.h"

struct page_owner {
	void *pointer;
	uint64_t weight; /* of each page */
};

struct owned_range {
	struct page_range range;
	struct page_owner owner;
};

typedef VEC(struct owned_range) owned_ranges;

struct page_owners {
	struct map groups;
};

/* Replaces any earlier owners. */
void page_owners_put(struct page_owners *table, struct page_range range, struct page_owner owner);

bool page_owners_have(const struct page_owners *table, uint64_t page);
uint64_t page_owners_count(const struct page_owners *table, struct page_range range);

/* Each removes pages from the table, and returns them by address, for vec_free. */
owned_ranges page_owners_take(struct page_owners *table, struct page_range range);
owned_ranges page_owners_take_all(struct page_owners *table);

void page_owners_free(struct page_owners *table);
