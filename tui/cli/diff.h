/* What `stacktop diff` adds to a report. */
#pragma once

#include "tui/options/options.h"

/* Before the report is written: fails if its amounts would mean nothing. */
must_check struct error *diff_check(const struct options *options, const struct snapshot *snapshot);

/* Prints the verdict of --fail-above, if that was given, and returns the exit status. */
int diff_judge(const struct options *options, const struct snapshot *snapshot);
