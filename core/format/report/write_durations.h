/* The words and figures of a row of durations, which the text report and the screen share. */
#pragma once

#include "core/profile/query/waits/durations.h"

#define ESTIMATE_NOTE "~ is an estimate: only some of these short waits were sampled."
#define MERGED_NOTE "The rows lack the old waits and calls that --max-memory merged."

/* A row's count, with "~" if it is an estimate. */
struct figure figure_duration_count(const struct duration_row *row);

/* A row's median or p99, with "~" if it is an estimate; "-" if it is unknown. */
struct figure figure_percentile(const struct duration_row *row, uint64_t duration);

struct figure figure_longest(const struct duration_row *row);
