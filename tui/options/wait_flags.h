/* Checks that the flags for waits have something to apply to. */
#pragma once

#include "tui/options/options.h"

/* Before sampling starts. */
must_check struct error *check_live_wait_flags(const struct options *options);

/* Once a file has been read. */
must_check struct error *check_file_wait_flags(const struct query *query,
					       const struct profile *profile);
