/*
 * Completes the stacks that go on past the kernel's copy. It keeps a lineage for each deep thread,
 * fed by its whole samples and by looks at the live thread, and joins only what that vouches for.
 */
#pragma once

#include "unwind/join/caller_cache.h"

struct joiner;

/* `template` has the means for a trace, and the most frames that one may have. */
never_null struct joiner *joiner_create(const struct trace *template, bool live,
					struct notices *notices);
void joiner_destroy(struct joiner *joiner);

/* Learns from a whole trace. */
void joiner_remember(struct joiner *joiner, uint32_t tid, const struct trace *trace);

struct join {
	enum stack_status status;
	uint32_t added; /* frames */
	bool sure;	/* the same callers were seen before the sample and after it */
};

/* Adds the outer frames to a trace whose copy ended, if it can. */
struct join joiner_complete(struct joiner *joiner, uint32_t tid, struct trace *trace);

/* As unwinder_watch. */
uint64_t joiner_watch(struct joiner *joiner);
