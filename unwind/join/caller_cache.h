/*
 * Remembers one thread's complete stacks, for samples that have no instant reading. A frame is
 * identified by its function and its address on the stack.
 */
#pragma once

#include "unwind/walk/trace.h"

struct caller_cache;

never_null struct caller_cache *caller_cache_create(void);
void caller_cache_destroy(struct caller_cache *cache);

/* Forgets the chains if it holds more than `limit` frames, plus a few times its longest chain. */
void caller_cache_trim(struct caller_cache *cache, size_t limit);

/* Adds a stack that reaches the root, leaf first. */
void caller_cache_add(struct caller_cache *cache, const struct trace_frame *frames, uint32_t count);

/* The same for a stack that may be wrong. It can prevent a join, but never allows one. */
void caller_cache_add_possible(struct caller_cache *cache, const struct trace_frame *frames,
			       uint32_t count);

/*
 * The chain of callers of a cut stack, or 0. Its outermost frame must have been seen with no other
 * chain, and each of its functions must have been seen under that one. Valid until the next trim.
 */
uint32_t caller_cache_lookup(struct caller_cache *cache, const struct trace_frame *frames,
			     uint32_t count);

/* Copies as many of a chain's frames as fit, innermost first, and returns its whole length. */
uint32_t caller_cache_copy(const struct caller_cache *cache, uint32_t chain, uint32_t room,
			   struct trace_frame *frames);
