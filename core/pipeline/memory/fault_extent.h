/* One fault can make many pages resident: a huge page, or the cached pages of a file around it. */
#pragma once

#include "core/pipeline/memory/page_owners.h"
#include "core/pipeline/memory/page_scan.h"

/* In pages. */
struct page_sizes {
	uint64_t bytes;	       /* of one page */
	uint64_t table;	       /* that one page table maps, which is the usual huge page */
	uint64_t large;	       /* the sum of all larger sizes in use, each a power of two */
	uint64_t fault_around; /* of a file */
};

struct page_sizes page_sizes_read(void);

/*
 * The pages that may have come with a resident one. Of these, only the `unexplained` did: the new
 * pages that had no fault of their own.
 */
struct page_range fault_extent(const struct page_sizes *sizes, const struct page_scan *scan,
			       const struct page_owners *unexplained, uint64_t page);
