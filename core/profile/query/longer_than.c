#include "core/profile/query/longer_than.h"

#include "core/model/wait.h"
#include "core/profile/query/call_costs.h"

static bool is_beside_timed_calls(const struct dataset *dataset, uint32_t event)
{
	bool has_calls = false;

	vec_each(other, &dataset->events)
		has_calls |= call_role_of(other) == CALL_TIME;
	return has_calls && event < dataset->events.count &&
	       call_role_of(&dataset->events.items[event]) == CALL_OTHER;
}

/* Memory is charged before its call ends, so it has no duration. */
static bool is_gauge(const struct dataset *dataset, uint32_t event)
{
	return event < dataset->events.count && dataset->events.items[event].is_gauge;
}

struct length_verdict judge_length(const struct dataset *dataset, const struct labels *labels,
				   uint64_t limit)
{
	if (!limit || is_gauge(dataset, labels->event))
		return (struct length_verdict){true};

	uint64_t least = round_duration(limit);
	uint64_t call = label_amount(labels->list, LABEL_KEY_CALL_DURATION);
	uint64_t whole_wait = label_amount(labels->list, LABEL_KEY_WAIT_LENGTH);
	uint64_t duration = label_amount(labels->list, LABEL_KEY_DURATION);

	if (call || is_beside_timed_calls(dataset, labels->event))
		return (struct length_verdict){call >= least};
	if (whole_wait)
		return (struct length_verdict){whole_wait >= least};

	/* The earlier parts of a wait have no duration, so its last part stands for them too. */
	return (struct length_verdict){
		duration >= least, label_amount(labels->list, LABEL_KEY_CONTINUED) ? duration : 0};
}
