/*
 * Who has called each of one thread's frames, and when. A frame is known by its function and its
 * place on the stack: a *join_frame point*, where a stack that was cut can meet one that was whole.
 */
#pragma once

#include "unwind/walk/trace.h"

struct caller_cache;

never_null struct caller_cache *caller_cache_create(void);
void caller_cache_destroy(struct caller_cache *cache);

/* Forgets everything if it holds more than `limit` frames beyond a few of its longest chain. */
void caller_cache_trim(struct caller_cache *cache, size_t limit);

/*
 * `frames` run from a leaf to the root. The first `seen` of them had these callers at `time`; the
 * rest is hearsay. True if one of them was last seen with other callers.
 */
bool caller_cache_add(struct caller_cache *cache, const struct trace_frame *frames, uint32_t count,
		      uint32_t seen, uint64_t time);

enum confidence {
	CALLERS_UNKNOWN,   /* not seen, or not near that time */
	CALLERS_AMBIGUOUS, /* it may have had other callers then */
	CALLERS_LIKELY,	   /* seen shortly before or after */
	CALLERS_CONFIRMED, /* seen both before and after */
};

/* What is known of a frame's callers at `time`. `chain` stands for them until the next trim. */
enum confidence caller_cache_lookup(const struct caller_cache *cache,
				    const struct trace_frame *frame, uint64_t time,
				    uint32_t *chain);

/* Copies as many of a chain's frames as fit, innermost first, and gives its whole length. */
uint32_t caller_cache_copy(const struct caller_cache *cache, uint32_t chain, uint32_t room,
			   struct trace_frame *frames);

/*
 * The outermost of `frames` that was last seen with another caller, and that caller; NULL if there
 * is no such frame.
 */
const struct trace_frame *caller_cache_find_conflict(const struct caller_cache *cache,
						     const struct trace_frame *frames,
						     uint32_t count,
						     struct trace_frame *old_caller);

void caller_cache_clear(struct caller_cache *cache);
