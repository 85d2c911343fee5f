/* Finds the malloc family in a file, and the probes that see each call's size and block. */
#pragma once

#include "core/bpf/heap_program.h"
#include "symbols/dso/dso.h"

struct allocator_plan {
	heap_probe_list probes; /* frees, results, then calls: none is seen without its end */
	char *left_out;		/* the functions that cannot be probed, or NULL */
};

/* The plan is empty if the file defines no allocator. */
void allocator_plan_make(struct dso *dso, struct allocator_plan *plan);
void allocator_plan_free(struct allocator_plan *plan);

/* What a runtime in this file keeps in memory that is not from malloc; or NULL. */
const char *runtime_with_own_heap(struct dso *dso);
