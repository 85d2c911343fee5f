#include "core/pipeline/sample/precise_leaf.h"

#include "symbols/kernel/kallsyms.h"
#include "unwind/rules/call_check.h"

#define MOST_REPLACED 2
#define KERNEL_ADDRESSES_MAX 65536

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

/* The kernel's symbols are shared and take a lock, so each address is looked up only once. */
static uint64_t kernel_function_of(struct stack_maker *maker, uint64_t address)
{
	uint64_t start = map_get(&maker->kernel_functions, address);

	if (start)
		return start;
	if (maker->kernel_functions.count >= KERNEL_ADDRESSES_MAX)
		map_free(&maker->kernel_functions);
	start = kernel_function_at(dso_kernel(maker->kernel), address, maker->notices).start ?: 1;
	map_put(&maker->kernel_functions, address, start);
	return start;
}

size_t precise_leaf_replaces_kernel(struct stack_maker *maker, uint64_t leaf, const uint64_t *chain,
				    size_t count)
{
	uint64_t function = kernel_function_of(maker, leaf);

	for (size_t i = 0; i < MIN(count, MOST_REPLACED); i++)
		if (kernel_function_of(maker, chain[i] - (i > 0)) == function)
			return i + 1;
	return 0;
}
