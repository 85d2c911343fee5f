/* The stack beyond the kernel's copy, and those it goes on in, from the sample's instant read. */
#pragma once

#include "core/base/map.h"
#include "unwind/walk/trace.h"

/* The pages that readings may still refer to. A zeroed struct is empty. */
struct page_store {
	struct map by_fingerprint;
	uint64_t period;	   /* older pages have been freed */
	uint64_t time, evicted_at; /* of the latest sample, now and at the last eviction */
};

void page_store_add(struct page_store *store, const struct stack_page *page);

/* Frees the pages that no sample from this time on refers to. */
void page_store_advance(struct page_store *store, uint64_t time);
void page_store_free(struct page_store *store);

struct wanted_word {
	uint64_t address;
	uint32_t switches; /* how many the trace had made */
};

/* A view that moves between a sample's copy and its reading's spans and pages. */
struct outer_stack {
	struct stack_view view, copy;
	const struct reading *reading;
	struct page_store *store;
	const struct trace *trace;
	uint32_t own_frames; /* the trace's count when it first used the reading, or 0 */
	uint64_t missed;     /* the last address that it did not have */

	/* Some of the words that were wanted outside the copy, at least one in each span. */
	uint32_t wanted_count;
	struct wanted_word *wanted; /* room for WALK_OTHER_WORDS */
};

void outer_stack_init(struct outer_stack *stack, const struct unwind_sample *sample,
		      struct page_store *store, const struct trace *trace,
		      struct wanted_word *wanted);
