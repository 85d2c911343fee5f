/*
 * Records which callers each of one thread's frames was observed with, and when. A frame is
 * identified by its function and its address on the stack. That pair is a join point: a stack that
 * was cut there can be completed with the callers that were observed around the same time.
 */
#pragma once

#include "unwind/walk/trace.h"

struct caller_cache;

never_null struct caller_cache *caller_cache_create(void);
void caller_cache_destroy(struct caller_cache *cache);
void caller_cache_clear(struct caller_cache *cache);

/* Clears it if it holds more than `limit` frames, plus a few times its longest chain. */
void caller_cache_trim(struct caller_cache *cache, size_t limit);

/*
 * Adds a stack, leaf first. Only the first `seen` frames were observed at `time`; the rest came
 * from this cache and are not evidence. Returns whether an observed frame has new callers.
 */
bool caller_cache_add(struct caller_cache *cache, const struct trace_frame *frames, uint32_t count,
		      uint32_t seen, uint64_t time);

enum caller_confidence {
	CALLERS_UNKNOWN,   /* not observed near that time */
	CALLERS_AMBIGUOUS, /* the frame may have had other callers then */
	CALLERS_LIKELY,	   /* observed shortly before or after */
	CALLERS_CONFIRMED, /* observed both before and after */
};

struct cached_callers {
	enum caller_confidence confidence;
	uint32_t chain;	     /* for caller_cache_copy; valid until the next trim or clear */
	bool is_established; /* observed several times, over long enough to notice rapid changes */
};

/* The frame's callers at `time`. */
struct cached_callers caller_cache_lookup(const struct caller_cache *cache,
					  const struct trace_frame *frame, uint64_t time);

/* Copies as many of a chain's frames as fit, innermost first, and returns its whole length. */
uint32_t caller_cache_copy(const struct caller_cache *cache, uint32_t chain, uint32_t room,
			   struct trace_frame *frames);

/* The outermost of `frames` that was last observed with another caller, `old_caller`; or NULL. */
const struct trace_frame *caller_cache_find_conflict(const struct caller_cache *cache,
						     const struct trace_frame *frames,
						     uint32_t count,
						     struct trace_frame *old_caller);
