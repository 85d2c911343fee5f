/* Encodes one series of an interval as pprof, within the default limits of a Pyroscope server. */
#pragma once

#include "core/pipeline/sinks/push/push_interval.h"

#define PUSH_ROWS_MAX 16000

/* Of a profile, and of all in one request, before compression. The server's burst is 2 MiB. */
#define PUSH_BYTES_MAX (1536 * KIB)

struct push_profile {
	struct buffer bytes; /* not compressed; the caller frees it */
	uint64_t samples;
	uint64_t samples_merged; /* whose stacks did not fit, and are under PUSH_OTHERS */
};

/* The heaviest stacks stay whole, and the total weight is always kept. */
struct push_profile push_profile_encode(const struct push_interval *interval,
					const struct push_series *series);
