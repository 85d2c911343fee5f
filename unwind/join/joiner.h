/*
 * Completes a stack that is deeper than the kernel's copy and has no instant reading, from the
 * thread's complete stacks. Each deep thread has a caller cache.
 */
#pragma once

#include "unwind/join/caller_cache.h"

struct joiner;

never_null struct joiner *joiner_create(void);
void joiner_destroy(struct joiner *joiner);
void joiner_forget_stepper(struct joiner *joiner, const struct frame_stepper *stepper);

/* Takes a trace that reached the root or the frame limit. */
void joiner_remember(struct joiner *joiner, uint32_t tid, const struct trace *trace,
		     enum stack_status status);

/* Takes a trace that reached the root in memory that was read after its sample. */
void joiner_remember_late(struct joiner *joiner, uint32_t tid, const struct trace *trace);

/* Adds the outer frames to a trace whose copy ended, if it can, and returns how it ends then. */
enum stack_status joiner_complete(struct joiner *joiner, uint32_t tid, struct trace *trace);

/* As unwinder_is_warming_up. */
bool joiner_is_warming_up(const struct joiner *joiner, uint32_t tid);
