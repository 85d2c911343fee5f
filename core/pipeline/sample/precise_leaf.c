#include "core/pipeline/sample/precise_leaf.h"

#include "symbols/kernel/kallsyms.h"
#include "unwind/rules/call_check.h"

#define MOST_REPLACED 2

/* 0 where the bounds are unknown, so that such code of one DSO counts as one function. */
static uint64_t function_of(const struct walked_frame *frame)
{
	struct extent function;
	uint64_t address;

	return frame->dso && dso_offset_to_address(frame->dso, frame->offset, &address) &&
			       function_around(frame->dso, address, &function)
		       ? function.start
		       : 0;
}

size_t precise_leaf_replaces_user(const struct walked_frame *leaf, const struct walk *walk)
{
	for (size_t depth = 1; depth <= MIN(walk->count, MOST_REPLACED); depth++) {
		const struct walked_frame *frame = &walk->frames[walk->count - depth];

		if (frame->dso == leaf->dso && function_of(frame) == function_of(leaf))
			return depth;
	}
	return 0;
}

size_t precise_leaf_replaces_kernel(struct dso *kernel, uint64_t leaf, const uint64_t *chain,
				    size_t count, struct notices *notices)
{
	uint64_t function = kernel_function_at(dso_kernel(kernel), leaf, notices).start;

	for (size_t i = 0; i < MIN(count, MOST_REPLACED); i++)
		if (kernel_function_at(dso_kernel(kernel), chain[i] - (i > 0), notices).start ==
		    function)
			return i + 1;
	return 0;
}
