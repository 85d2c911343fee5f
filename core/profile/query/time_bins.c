#include "core/profile/query/time_bins.h"

struct time_bins time_bins_for(const struct slice *slice, uint64_t from, uint64_t to, size_t bins)
{
	struct time_bins span_bins = {.first = bins - 1, .last = bins - 1, .shares = {1}};
	uint64_t start = MAX(slice->start, from), end = MIN(slice->start + slice->length, to);

	if (start >= end)
		return span_bins;

	double scale = (double)bins / (double)(to - from);
	double low = (double)(start - from) * scale, high = (double)(end - from) * scale;

	span_bins.first = MIN((size_t)low, bins - 1);
	span_bins.last = MIN((size_t)high, bins - 1);
	if (span_bins.last - span_bins.first >= ACTIVITY_BINS) {
		span_bins.shares[0] = 1.0F / (float)(span_bins.last - span_bins.first + 1);
		return span_bins;
	}
	for (size_t bin = span_bins.first; bin <= span_bins.last && high > low; bin++)
		span_bins.shares[bin - span_bins.first] =
			(float)((MIN(high, (double)bin + 1) - MAX(low, (double)bin)) /
				(high - low));
	return span_bins;
}
