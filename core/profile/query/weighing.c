#include "core/profile/query/weighing.h"

static bool is_per_sample(const struct query *query)
{
	return query->weight == WEIGH_LABEL || query->weight == WEIGH_SAMPLES;
}

struct weigher weigher_for(const struct query *query, const struct labels *labels)
{
	return (struct weigher){
		is_per_sample(query),
		query->weight == WEIGH_LABEL ? label_amount(labels->list, query->weight_label) : 1};
}

struct event_info weighed_event(const struct query *query, const struct event_info *event)
{
	struct event_info weighed = *event;

	if (is_per_sample(query)) {
		weighed.unit = UNIT_EVENTS;
		weighed.period = weighed.exponent = 0;
	}
	return weighed;
}

uint32_t weight_exponent(wide_weight sum)
{
	uint32_t exponent = 0;

	/* Once weights are divided, half of the range is left for their rounding. */
	for (; sum > (exponent ? INT64_MAX / 2 : INT64_MAX); sum /= 10)
		exponent++;
	return exponent;
}
