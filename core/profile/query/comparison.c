#include "core/profile/query/comparison.h"

#include "core/profile/query/snapshot.h"

/*
 * A timer's samples divide its total as a binomial does. That total is known far better than
 * independent samples would give it, but only the kernel's own count can show this.
 */
static double variance_of(const struct sampling_error *error, double weight)
{
	double each = error->estimated > 0 ? error->variance / error->estimated : 0;

	if (error->is_timed)
		return each *
		       fmin(fmin(weight, error->estimated), fmax(error->unfiltered - weight, 0));
	if (error->of_total <= 0 || error->unfiltered <= 0)
		return each * fmin(weight, error->estimated);

	double part = fmin(weight / error->unfiltered, 1);
	double of_total = fmin(error->of_total * error->of_total, each * error->unfiltered);

	return each * weight * (1 - part) + part * part * of_total;
}

struct change snapshot_change(const struct snapshot *snapshot, const uint64_t *weights)
{
	const struct compared_side *before = &snapshot->comparison.before;
	const struct compared_side *now = &snapshot->comparison.now;
	double old = (double)weights[snapshot_baseline(snapshot)], new = (double)weights[0];
	double deviation = hypot(before->scale * sqrt(variance_of(&before->error, old)),
				 now->scale * sqrt(variance_of(&now->error, new)));
	bool is_unknown = before->error.is_unknown || now->error.is_unknown;

	return (struct change){before->scale * old, now->scale * new,
			       is_unknown ? NAN : NOISE_DEVIATIONS *deviation};
}

struct change snapshot_total_change(const struct snapshot *snapshot)
{
	return snapshot_change(snapshot, node_totals(snapshot, ROOT_NODE));
}

bool snapshot_judges_noise(const struct snapshot *snapshot)
{
	return snapshot->query.by_amount && snapshot->comparison.basis != BASIS_NONE;
}

bool snapshot_compares_amounts(const struct snapshot *snapshot)
{
	return snapshot_judges_noise(snapshot) || snapshot->comparison.basis == BASIS_LEVELS;
}

static void explain_events(const struct snapshot *snapshot, struct notices *notices)
{
	const struct column *current = &snapshot->columns[0];
	const struct column *baseline = &snapshot->columns[snapshot_baseline(snapshot)];

	if (!baseline->samples && snapshot->comparison.basis != BASIS_LEVELS)
		notice_warning(notices, "baseline-no-match");
	else if (same_event(current->event.name, baseline->event.name))
		return;
	else if (!is_bare_count(&current->event) && !is_bare_count(&baseline->event))
		notice_warning(notices, "baseline-other-event", current->event.name,
			       baseline->event.name);
	else if (snapshot->query.folding.own_code)
		notice_warning(notices, "baseline-own-code");
}

/* The new side's losses are in the summary of the run. */
static void explain_amounts(const struct comparison *comparison, struct notices *notices)
{
	const struct run_facts *old = &comparison->before.facts;
	uint64_t lost = old->losses[LOSS_KERNEL] + old->losses[LOSS_QUEUE];

	if (comparison->assumes_period)
		notice_warning(notices, "baseline-period-assumed");
	if (lost || old->losses[LOSS_THROTTLED] || cpu_time_missed(&old->cpu_time) > 0)
		notice_warning(notices, "baseline-incomplete");
}

void snapshot_explain_baseline(const struct snapshot *snapshot, struct notices *notices)
{
	if (!snapshot_baseline(snapshot))
		return;
	explain_events(snapshot, notices);
	if (snapshot->comparison.basis != BASIS_NONE)
		explain_amounts(&snapshot->comparison, notices);
	else if (snapshot->query.by_amount)
		notice_warning(notices, "baseline-only-shares");
}
