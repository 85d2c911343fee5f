/*
 * mremap moves pages with no fault and no record, so a move is inferred: a new anonymous mapping
 * starts with pages that had no fault, and about as many have vanished in runs that would fit in
 * it.
 */
#pragma once

#include "core/pipeline/memory/page_owners.h"
#include "core/pipeline/memory/page_scan.h"

struct page_move {
	struct page_range from;
	uint64_t to;
};

typedef VEC(struct page_move) page_moves;

/* Takes the destinations out of `unexplained`: the new pages that had no fault. For vec_free. */
page_moves find_moves(const struct page_scan *before, const struct page_scan *scan,
		      const page_ranges *vanished, struct page_owners *unexplained);
