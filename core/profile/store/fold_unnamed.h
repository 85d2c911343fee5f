/*
 * Folds a function that has no symbol into its nearest named caller. That caller must be in the
 * same library: the time of a callback or a thread's function is not that of the library that calls
 * it.
 */
#pragma once

#include "core/profile/store/internal.h"

struct unnamed_frame {
	uint32_t named; /* the function that takes this frame's unnamed callees, or 0 */
	bool folds;
};

/* By stack, for its innermost frame. */
typedef VEC(struct unnamed_frame) unnamed_frames;

/* Extends the list to the profile's new stacks. It is out of date once a frame is renamed. */
void find_unnamed_frames(struct profile *profile, unnamed_frames *frames);

static inline bool folds_as_unnamed(const unnamed_frames *frames, uint32_t stack)
{
	return stack < frames->count && frames->items[stack].folds;
}
