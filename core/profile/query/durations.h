/* How long single waits and --around calls took. */
#pragma once

#include "core/profile/query/snapshot.h"

/* Counts equal samples that end at a node, if they have a duration. */
void durations_count(struct snapshot *snapshot, uint32_t node, uint32_t column,
		     const struct labels *labels, uint64_t samples);

void durations_destroy(struct durations *durations);
