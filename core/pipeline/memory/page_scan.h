/* Which of a process's pages are resident, from /proc/PID/pagemap. It needs no privilege. */
#pragma once

#include "core/pipeline/memory/page_ranges.h"

struct page_scan {
	uint32_t references; /* all held by one thread at a time */
	int error;	     /* if not 0, an errno, and the sets are empty. ESRCH after an exit */
	uint64_t began, ended;
	uint64_t complete_at; /* pages that were first touched after this time may be missing */
	uint64_t interval;    /* until the next scan, if the scanner made this one */
	bool is_repeat;	      /* nothing has changed since the scan before, so the sets are empty */

	page_ranges resident;
	page_ranges file;    /* those of `resident` that are a file's, or shared memory */
	page_ranges shared;  /* the others that another process maps too, if `knows_shared` */
	page_ranges huge;    /* those in huge pages. Empty before Linux 6.7 */
	page_ranges skipped; /* not read: see scan_request */
	bool knows_shared;
	bool has_zero_pages; /* before Linux 6.7, `shared` has those that were only ever read */

	/* One range for each mapping, even where they meet. */
	page_ranges mappings;
	page_ranges movable; /* the anonymous ones, but for the heap and the stack */
};

struct scan_request {
	uint32_t tid;
	bool wants_shared; /* it doubles the cost */

	/* Before Linux 6.7, holes cannot be skipped, so only this much of a mapping is read. */
	const page_ranges *touched;
	uint64_t touched_until;
};

never_null struct page_scan *page_scan_read(const struct scan_request *request);

/* With no pages and one reference. */
never_null struct page_scan *page_scan_create(void);
void page_scan_unref(struct page_scan *scan);
