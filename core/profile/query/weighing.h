/*
 * What samples weigh under a query. A field can be any 64-bit number, so sums are first taken in
 * 128 bits. If an event's sum exceeds pprof's signed values, all of its weights are divided by one
 * power of ten, which keeps their shares right.
 */
#pragma once

#include "core/profile/query/query.h"

typedef __uint128_t wide_weight;

/* How to weigh the samples that have one set of labels. */
struct weigher {
	bool per_sample; /* each sample weighs `each`, whatever its own weight */
	uint64_t each;
};

struct weigher weigher_for(const struct query *query, const struct labels *labels);

static inline wide_weight weigh(struct weigher weigher, uint64_t samples, uint64_t weight)
{
	return weigher.per_sample ? (wide_weight)weigher.each * samples : weight;
}

/* The event as the query weighs it: samples and fields are plain numbers. */
struct event_info weighed_event(const struct query *query, const struct event_info *event);

/* The power of ten to divide weights by, so that their sum fits; nearly always 0. */
uint32_t weight_exponent(wide_weight sum);

/* Rounds up, so that no stack vanishes. */
static inline uint64_t scale_weight(wide_weight weight, uint32_t exponent)
{
	for (; unlikely(exponent); exponent--)
		weight = (weight + 9) / 10;
	return (uint64_t)MIN(weight, INT64_MAX);
}
