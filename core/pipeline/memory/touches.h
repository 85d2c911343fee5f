/* A process's page faults that no scan has confirmed yet. A zeroed struct has none. */
#pragma once

#include "core/pipeline/memory/page_owners.h"
#include "core/pipeline/waits/held_samples.h"

/* Equal faults in one slice of time, and between two scans. */
struct toucher {
	stack_handle stack;
	struct labels *labels;
	uint64_t time;	 /* from time zero */
	uint64_t faults; /* that each stands for; 0 if its memory is not to be counted */
	bool was_mapped; /* so the fault made a new page only if it was a copy on write */

	uint64_t latest; /* its last fault, on the records' clock */
	bool has_waited; /* a scan has not found its pages */
	bool is_kept;
};

struct touches {
	struct page_owners pages; /* each owner is a toucher */
	VEC(struct toucher *) touchers;
	struct map recent; /* those since the last scan, by hash */
};

struct fault {
	uint64_t page;
	uint64_t time; /* on the records' clock */
	bool was_mapped;
	struct charge charge; /* `samples` is the toucher's `faults`, and `weight` is not used */
};

/* It replaces any earlier fault on the page. */
void touches_add(struct touches *touches, struct profile_builder *builder,
		 const struct fault *fault);

/* Before the builder is renewed. */
void touches_forget_numbers(struct touches *touches);

/* After a scan has taken all the pages: puts one range back, and then frees the other touchers. */
void touches_keep(struct touches *touches, struct page_range range, struct toucher *toucher);
void touches_sweep(struct touches *touches, struct profile_builder *builder);

void touches_free(struct touches *touches, struct profile_builder *builder);
