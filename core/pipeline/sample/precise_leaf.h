/*
 * A precise counter records the instruction at the event, but the stack at an interrupt that comes
 * a little later. These find how many of that stack's innermost frames the instruction replaces:
 * 1 in the same function, 2 if a call came between, and 0 if its function has returned.
 */
#pragma once

#include "core/pipeline/sample/sample_stack.h"

size_t precise_leaf_replaces_user(const struct walked_frame *leaf, const struct walk *walk);

/* The chain has the innermost address first. */
size_t precise_leaf_replaces_kernel(struct stack_maker *maker, uint64_t leaf, const uint64_t *chain,
				    size_t count);
