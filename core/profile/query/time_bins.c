#include "core/profile/query/time_bins.h"

#include <math.h>

struct time_bins time_bins_for(const struct slice *slice, uint64_t from, uint64_t to, size_t bins)
{
	struct time_bins covered = {.first = bins - 1, .last = bins - 1, .shares = {1}};
	uint64_t start = MAX(slice->start, from), end = MIN(slice->start + slice->length, to);

	if (start >= end)
		return covered;

	/* Multiply first: a slice that ends on a bin's edge must leave nothing in the next bin. */
	double low = (double)(start - from) * (double)bins / (double)(to - from);
	double high = (double)(end - from) * (double)bins / (double)(to - from);

	covered.first = MIN((size_t)low, bins - 1);
	covered.last = CLAMP((size_t)ceil(high) - 1, covered.first, bins - 1);
	if (covered.last - covered.first >= ACTIVITY_BINS) {
		covered.shares[0] = 1.0F / (float)(covered.last - covered.first + 1);
		return covered;
	}
	for (size_t bin = covered.first; bin <= covered.last && high > low; bin++)
		covered.shares[bin - covered.first] =
			(float)((MIN(high, (double)bin + 1) - MAX(low, (double)bin)) /
				(high - low));
	return covered;
}
