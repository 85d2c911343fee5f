/*
 * Counting an entry follows a chain of pointers, each of which may miss the cache. This follows
 * the chains of several entries one step at a time, so that their misses overlap.
 */
#pragma once

#include "core/profile/query/call_tree.h"

/* Prefetches for the first few entries, and returns the end of those. It changes nothing. */
const struct entry *prefetch_entries(const struct call_tree *tree, const struct entry *first,
				     const struct entry *end);
