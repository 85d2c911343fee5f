/* Fills in a snapshot's comparison with its baseline. */
#pragma once

#include "core/profile/snapshot/snapshot_build.h"

/* What is counted of the baseline. Only a comparison of two files by amount applies the window. */
struct span baseline_span(const struct snapshot_build *build);

/* For each entry in the window that has a column, while there is a baseline. */
void count_compared(struct snapshot_build *build, const struct label_match *match,
		    const struct entry *entry, bool passes_filters);

/* Chooses between totals, rates and levels, once both sides are counted. */
void finish_comparison(struct snapshot_build *build, struct span baseline);
