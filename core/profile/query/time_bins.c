#include "core/profile/query/time_bins.h"

struct spread spread_over(const struct slice *slice, uint64_t from, uint64_t to, size_t bins)
{
	struct spread spread = {.first = bins - 1, .last = bins - 1, .shares = {1}};
	uint64_t start = MAX(slice->start, from), end = MIN(slice->start + slice->length, to);

	if (start >= end)
		return spread;

	double scale = (double)bins / (double)(to - from);
	double low = (double)(start - from) * scale, high = (double)(end - from) * scale;

	spread.first = MIN((size_t)low, bins - 1);
	spread.last = MIN((size_t)high, bins - 1);
	if (spread.last - spread.first >= ACTIVITY_BINS) {
		spread.shares[0] = 1.0F / (float)(spread.last - spread.first + 1);
		return spread;
	}
	for (size_t bin = spread.first; bin <= spread.last && high > low; bin++)
		spread.shares[bin - spread.first] =
			(float)((MIN(high, (double)bin + 1) - MAX(low, (double)bin)) /
				(high - low));
	return spread;
}
