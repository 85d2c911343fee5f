#include "core/profile/query/time_bins.h"

struct time_bins time_bins_for(const struct slice *slice, uint64_t from, uint64_t to, size_t bins)
{
	struct time_bins covered = {.first = bins - 1, .last = bins - 1, .shares = {1}};
	uint64_t start = MAX(slice->start, from), end = MIN(slice->start + slice->length, to);

	if (start >= end)
		return covered;

	double scale = (double)bins / (double)(to - from);
	double low = (double)(start - from) * scale, high = (double)(end - from) * scale;

	covered.first = MIN((size_t)low, bins - 1);
	covered.last = MIN((size_t)high, bins - 1);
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
