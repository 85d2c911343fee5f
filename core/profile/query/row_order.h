/* The last step of a query. */
#pragma once

#include "core/profile/query/snapshot.h"

/* Puts each list of rows heaviest first, but for the backtraces. */
void snapshot_sort_rows(struct snapshot *snapshot);
