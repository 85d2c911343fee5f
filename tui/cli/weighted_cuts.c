#include "tui/cli/weighted_cuts.h"

#include <math.h>

/* In percentage points. */
#define DIFFERENCE_MIN 1

static void explain_event(const char *name, const struct stack_quality *quality,
			  struct notices *notices)
{
	double samples = 0, weight = 0, cut_samples = 0, cut_weight = 0;

	for (enum stack_status status = 0; status < STACK_STATUS_COUNT; status++) {
		samples += (double)quality->samples[status];
		weight += quality->weights[status];
		cut_samples += stack_is_cut(status) ? (double)quality->samples[status] : 0;
		cut_weight += stack_is_cut(status) ? quality->weights[status] : 0;
	}
	if (samples <= 0 || weight <= 0 ||
	    100 * fabs(cut_weight / weight - cut_samples / samples) < DIFFERENCE_MIN)
		return;

	autofree char *shares =
		xasprintf("%.1f%% whole, %.1f%% joined, %.1f%% cut",
			  100 * quality->weights[STACK_WHOLE] / weight,
			  100 * quality->weights[STACK_JOINED] / weight, 100 * cut_weight / weight);

	notice_info(notices, "stacks-by-weight", name, shares);
}

void explain_weighted_cuts(const struct profile *profile, const struct query *query,
			   struct notices *notices)
{
	/* The profile sums only the events' own weights. */
	if (query->weight == WEIGH_SAMPLES || query->weight == WEIGH_LABEL)
		return;
	for (uint32_t event = 0; event < profile_event_count(profile); event++)
		if (!profile_event(profile, event)->is_gauge) /* its sums include what was freed */
			explain_event(profile_event(profile, event)->name,
				      profile_stack_quality(profile, event), notices);
}
