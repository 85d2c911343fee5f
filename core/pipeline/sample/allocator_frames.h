/* An allocation is charged to the code that asked for it, and not to the allocator. */
#pragma once

#include "core/profile/store/builder.h"

/* `stack` ends in the function that was probed. The last frame of a cut stack stays. */
uint32_t without_allocator_frames(const struct profile_builder *builder, uint32_t stack);
