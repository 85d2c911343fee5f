#include "core/profile/query/durations.h"

#include "core/model/wait.h"

struct duration_count {
	uint32_t node, column;
	uint64_t duration, count;
};

struct durations {
	VEC(struct duration_count) counts;
};

void durations_count(struct snapshot *snapshot, uint32_t node, uint32_t column,
		     const struct labels *labels, uint64_t samples)
{
	uint64_t duration = label_amount(labels->list, LABEL_KEY_DURATION);

	if (!duration)
		return;
	if (!snapshot->durations)
		snapshot->durations = xnew(struct durations);
	vec_push(&snapshot->durations->counts,
		 (struct duration_count){node, column, duration, samples});
}

void durations_destroy(struct durations *durations)
{
	if (durations)
		vec_free(&durations->counts);
	free(durations);
}
