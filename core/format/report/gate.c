#include "core/format/report/gate.h"

#include "core/profile/query/snapshot.h"

static enum gate_verdict verdict_on(struct change total, double limit)
{
	if (change_percent(total) <= limit)
		return GATE_WITHIN_LIMIT;
	return change_exceeds_noise(total) ? GATE_EXCEEDED : GATE_WITHIN_NOISE;
}

/* Losses are of the whole run and of any event, so this is an upper estimate. */
static double missing_part(const struct compared_side *side, const struct column *column)
{
	const struct run_facts *facts = &side->facts;
	double lost = (double)facts->losses[LOSS_KERNEL] + (double)facts->losses[LOSS_QUEUE];

	if (column->event.unit == UNIT_CPU_TIME && facts->cpu_time.counted)
		return cpu_time_missed(&facts->cpu_time) / 100;

	/* The totals of these make up for their own losses. */
	if (is_wait_event(&column->event) || same_text(column->event.name, "rss"))
		return 0;
	return lost > 0 ? lost / (lost + side->error.samples) : 0;
}

/* Whether the kernel counted the very time that is compared: all of it, with no filter. */
static bool has_kernel_count(const struct compared_side *side, const struct column *column)
{
	return side->error.of_total > 0 && (double)column->weight == side->error.unfiltered;
}

static double kernel_count(const struct compared_side *side)
{
	return side->scale * (double)side->facts.cpu_time.counted;
}

struct gate gate_judge(const struct snapshot *snapshot, double limit)
{
	const struct compared_side *before = &snapshot->comparison.before;
	const struct compared_side *now = &snapshot->comparison.now;
	const struct column *new = snapshot->columns, *old = new + snapshot_baseline(snapshot);
	struct gate gate = {.total = snapshot_total_change(snapshot),
			    .missing_before = missing_part(before, old),
			    .missing_now = missing_part(now, new)};

	gate.uses_kernel_count = (gate.missing_before > 0 || gate.missing_now > 0) &&
				 has_kernel_count(before, old) && has_kernel_count(now, new);
	if (gate.uses_kernel_count)
		gate.total = (struct change){kernel_count(before), kernel_count(now)};
	gate.verdict = verdict_on(gate.total, limit);
	if (gate.uses_kernel_count)
		return gate;

	/* As if what is missing were like the rest. */
	double old_scale = 1 / fmax(1 - gate.missing_before, 1e-3);
	double new_scale = 1 / fmax(1 - gate.missing_now, 1e-3);
	struct change whole = {gate.total.before * old_scale, gate.total.now * new_scale,
			       gate.total.noise * (old_scale + new_scale) / 2};

	if ((verdict_on(whole, limit) == GATE_EXCEEDED) != (gate.verdict == GATE_EXCEEDED))
		gate.verdict = GATE_UNDECIDED;
	return gate;
}
