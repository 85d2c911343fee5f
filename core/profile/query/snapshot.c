#include "core/profile/query/snapshot.h"

#include <math.h>

double column_value(const struct column *column, uint64_t weight)
{
	return (double)weight * pow(10, column->exponent);
}

const struct function *snapshot_find(const struct snapshot *snapshot, function_id id)
{
	vec_each(function, &snapshot->functions)
		if (function->id == id)
			return function;
	return NULL;
}

bool snapshot_has_go_waits(const struct snapshot *snapshot)
{
	static const char *const names[] = {"runtime.futex",	 "runtime.mcall",  "runtime.mstart",
					    "runtime.epollwait", "runtime.usleep", NULL};

	if (snapshot->waits.column == NO_COLUMN)
		return false;
	vec_each(function, &snapshot->functions)
		if (function->total[snapshot->waits.column] &&
		    starts_with_any(function->name, names))
			return true;
	return false;
}

bool snapshot_compares_amounts(const struct snapshot *snapshot)
{
	const struct column *baseline = &snapshot->columns[snapshot_baseline(snapshot)];

	return baseline->is_baseline && baseline->event.is_gauge && snapshot_is_gauge(snapshot) &&
	       baseline->unit == snapshot->columns[0].unit;
}

static double growth(const struct snapshot *snapshot, uint64_t now, uint64_t before)
{
	return column_value(snapshot->columns, now) -
	       column_value(&snapshot->columns[snapshot_baseline(snapshot)], before);
}

double snapshot_growth(const struct snapshot *snapshot, const uint64_t *weights)
{
	return growth(snapshot, weights[0], weights[snapshot_baseline(snapshot)]);
}

double snapshot_total_growth(const struct snapshot *snapshot)
{
	return growth(snapshot, snapshot->columns[0].weight,
		      snapshot->columns[snapshot_baseline(snapshot)].weight);
}

void snapshot_explain_baseline(const struct snapshot *snapshot, struct notices *notices)
{
	const struct column *current = &snapshot->columns[0];
	const struct column *baseline = &snapshot->columns[snapshot_baseline(snapshot)];

	if (baseline == current)
		return;

	/* Folded text has no event name, so its event is called "samples". */
	bool has_folded = same_text(current->event.name, "samples") ||
			  same_text(baseline->event.name, "samples");

	if (!baseline->samples && !snapshot_compares_amounts(snapshot))
		notice_warning(notices, "baseline-no-match");
	else if (same_event(current->event.name, baseline->event.name))
		return;
	else if (!has_folded)
		notice_warning(notices, "baseline-other-event", current->event.name,
			       baseline->event.name);
	else if (snapshot->query.folding.own_code)
		notice_warning(notices, "baseline-own-code");
}
