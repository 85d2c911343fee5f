/* The part of a snapshot's pass that concerns gauges. */
#pragma once

#include "core/profile/snapshot/snapshot_build.h"

/* The query's window; but growth since a baseline of this run needs all that a gauge holds. */
struct time_window counted_window(const struct profile *profile, const struct query *query);

/* If column 0 is a gauge, makes each bin of the trends include the earlier ones. */
void accumulate_trends(struct snapshot *snapshot);
