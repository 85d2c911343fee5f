/*
 * mremap moves pages with no fault and no record, so a move is inferred: a new anonymous mapping
 * has pages that had no fault, and about as many have gone from another.
 */
#pragma once

#include "core/pipeline/memory/page_owners.h"
#include "core/pipeline/memory/page_scan.h"

/* What has happened between two scans. */
struct page_changes {
	const struct page_scan *before, *after;
	page_ranges gone;    /* of `before`: not resident now, or dropped and touched again */
	page_ranges missing; /* touched, and not resident */
	struct page_owners unexplained; /* new, and with no fault yet */
};

struct page_move {
	struct page_range from;
	uint64_t to;

	/* After those: it has the pages that the block gained between the scan and its move. */
	struct page_range grown;
};

typedef VEC(struct page_move) page_moves;

/* For vec_free. */
page_moves find_moves(const struct page_changes *changes);
