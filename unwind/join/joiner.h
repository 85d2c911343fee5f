/*
 * Completes stacks that are deeper than the kernel's copy. Each deep thread has a caller cache,
 * filled from its whole samples and from reads of its live stack. A cut stack is joined to the
 * cached callers of its last frame only if those were stable at the time of the sample.
 */
#pragma once

#include "unwind/join/caller_cache.h"

struct joiner;

/* `template` supplies the rule cache, the libunwind state and the frame limit. */
never_null struct joiner *joiner_create(const struct trace *template, bool live,
					struct notices *notices);
void joiner_destroy(struct joiner *joiner);
void joiner_forget_stepper(struct joiner *joiner, const struct frame_stepper *stepper);

/* Adds a whole trace to the caller cache. */
void joiner_remember(struct joiner *joiner, uint32_t tid, const struct trace *trace);

struct join {
	enum stack_status status;
	uint32_t added;	   /* frames */
	bool is_confirmed; /* the same callers were seen before the sample and after it */
};

/* Adds the outer frames to a trace whose copy ended, if it can. */
struct join joiner_complete(struct joiner *joiner, uint32_t tid, struct trace *trace);

/* As unwinder_watch and unwinder_is_warming_up. */
uint64_t joiner_watch(struct joiner *joiner);
bool joiner_is_warming_up(const struct joiner *joiner, uint32_t tid);
