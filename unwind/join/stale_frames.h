/*
 * A pinned reader can come just after the thread has returned and begun another call. The frames
 * that have returned stay in memory, so they seem to be called by the new one. This detects that.
 */
#pragma once

#include "unwind/walk/trace.h"

#define CHECKED_CALLS 1024

/* The calls that have passed, since a check reads machine code. A zeroed struct is empty. */
struct checked_calls {
	uint64_t keys[CHECKED_CALLS];
};

/* Whether some frame from `first` outward has a call that cannot lead to the frame before it. */
bool has_stale_frames(struct checked_calls *checked, const struct trace *trace, uint32_t first);
