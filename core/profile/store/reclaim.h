/* What the memory cap leaves in a profile for queries to find. */
#pragma once

/* The only frame of the samples that lost their stacks. */
#define MERGED_MARK "[old and rare: merged to save memory]"
