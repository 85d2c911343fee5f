/* Which events a snapshot has columns for, and the time that each column covers. */
#pragma once

#include "core/profile/snapshot/snapshot_build.h"

void choose_columns(struct snapshot_build *build);

/* Leaves out the time before a column's event was opened. */
void set_column_times(struct snapshot *snapshot, struct span span, uint64_t history_from);

/* Of the sampled events, or of the baseline's while that is counted. NO_COLUMN if it has none. */
uint32_t column_of_event(const struct snapshot_build *build, uint32_t event);
