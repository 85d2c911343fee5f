#include "core/profile/snapshot/snapshot_comparison.h"

struct span baseline_span(const struct snapshot_build *build)
{
	const struct profile *profile = build->profile;
	bool has_window = build->query->by_amount && profile->baseline_is_foreign;

	return window_span(profile, has_window ? &build->query->window : &(struct time_window){0},
			   &profile->baseline.history);
}

/* The part of an independent sample's variance that these samples have. 0 if they are exact. */
static double inexactness(const struct event_info *event, const struct label_match *match,
			  const struct entry *entry)
{
	double each = (double)entry->weight / (double)entry->samples;

	/* Waits and calls are timed, and not sampled. */
	if (event->unit == UNIT_WAIT_TIME)
		return event->frequency && match->wait_kind == NOT_A_WAIT;

	/* A block much larger than the period is certain to be sampled. */
	if (event->unit == UNIT_BYTES)
		return event->period > 1 ? fmin((double)event->period / each, 1) : 0;

	/* Keeping one event in k leaves 1 - 1/k of the variance. */
	return event->unit == UNIT_EVENTS && event->period && each >= 1 ? 1 - 1 / each : 1;
}

void count_compared(struct snapshot_build *build, const struct label_match *match,
		    const struct entry *entry, bool passes_filters)
{
	struct comparison *comparison = &build->snapshot->comparison;
	struct compared_side *side = build->in_baseline ? &comparison->before : &comparison->now;
	struct sampling_error *error = &side->error;
	const struct event_info *event = &build->snapshot->columns[match->column].event;

	if ((match->column != 0 && !build->in_baseline) || !entry->samples)
		return;

	double weight = (double)weigh(match->weigher, entry->samples, entry->weight);
	double part = passes_filters ? inexactness(event, match, entry) : 0;
	double each = event->is_uncounted ? (double)event->period : weight / (double)entry->samples;

	if (passes_filters && stack_is_cut(match->labels->status))
		side->cut_samples += entry->samples;
	error->unfiltered += weight;
	error->samples += (double)entry->samples;
	error->variance += part * each * weight;
	error->estimated += part > 0 ? weight : 0;
}

/* Other programs' profiles of elapsed time are mostly sampled, at a rate that they do not give. */
static bool has_unknown_error(const struct event_info *event)
{
	if (event->unit == UNIT_WAIT_TIME && !event->frequency)
		return !same_text(event->name, "off-cpu") &&
		       !starts_with(event->name, AROUND_PREFIX);
	return !event->period && (event->is_uncounted || event->unit == UNIT_BYTES);
}

static void finish_error(const struct column *column, struct compared_side *side)
{
	const struct event_info *event = &column->event;
	const struct cpu_time *time = &side->facts.cpu_time;
	struct sampling_error *error = &side->error;

	error->is_unknown = column->exponent || has_unknown_error(event);
	error->is_timed = column->unit == UNIT_WAIT_TIME && event->frequency;

	/* The kernel's count is of the whole run, and of one timer. */
	if (column->unit == UNIT_CPU_TIME && time->counted &&
	    fabs(error->unfiltered - (double)time->sampled) <= (double)time->sampled / 100)
		error->of_total =
			fabs((double)time->counted - error->unfiltered) + (double)event->period;
}

/* Each of the two has the other's unit, or else a count of samples that can be given that unit. */
static bool choose_unit(struct comparison *comparison, const struct column *before,
			const struct column *now)
{
	bool before_is_bare = is_bare_count(&before->event);
	const struct column *known = before_is_bare ? now : before;
	struct compared_side *bare = before_is_bare ? &comparison->before : &comparison->now;

	comparison->unit = known->unit;
	comparison->before.scale = column_value(before, 1);
	comparison->now.scale = column_value(now, 1);
	if (before->event.is_gauge != now->event.is_gauge)
		return false;
	if (before_is_bare == is_bare_count(&now->event))
		return before->unit == now->unit &&
		       (same_event(before->event.name, now->event.name) ||
			now->event.unit == UNIT_CPU_TIME || now->event.is_gauge);
	if (known->event.unit != UNIT_CPU_TIME || !known->event.frequency)
		return false;
	comparison->assumes_period = true;
	if (known->unit == UNIT_CPU_TIME)
		bare->scale *= (double)SECOND / known->event.frequency;
	return true;
}

static bool cuts_an_end(const struct time_window *window, const struct comparison *comparison)
{
	uint64_t longer = MAX(comparison->before.facts.duration, comparison->now.facts.duration);

	return (window->to && window->to < longer) || (window->length && window->length < longer);
}

static enum basis_reason reason_for_basis(const struct snapshot *snapshot)
{
	const struct comparison *comparison = &snapshot->comparison;
	const struct time_window *window = &snapshot->query.window;
	enum run_extent before = comparison->before.facts.extent,
			now = comparison->now.facts.extent;
	bool is_other_run = snapshot->columns[snapshot_baseline(snapshot)].is_other_run;

	if (snapshot_is_gauge(snapshot))
		return SINCE_GAUGE;
	if (!comparison->before.length || !comparison->now.length)
		return SINCE_NO_TIME;
	if (snapshot->query.basis != BASIS_NONE)
		return SINCE_ASKED;

	/* A diff that only skips the start of two runs still has all the rest of their work. */
	if (!is_other_run || cuts_an_end(window, comparison) ||
	    (window->from && !snapshot->query.by_amount))
		return SINCE_PART_OF_TIME;
	if (before == EXTENT_STRETCH || now == EXTENT_STRETCH)
		return before == now				   ? SINCE_TWO_STRETCHES
		       : before == EXTENT_RUN || now == EXTENT_RUN ? SINCE_RUN_AND_STRETCH
								   : SINCE_ONE_STRETCH;
	return before == EXTENT_RUN && now == EXTENT_RUN ? SINCE_TWO_RUNS : SINCE_NOT_SAID;
}

static enum comparison_basis basis_for(enum basis_reason reason, const struct query *query)
{
	switch (reason) {
	case SINCE_ASKED:
		return query->basis;
	case SINCE_GAUGE:
		return BASIS_LEVELS;
	case SINCE_TWO_RUNS:
	case SINCE_NOT_SAID:
	case SINCE_NO_TIME:
		return BASIS_TOTALS;
	default:
		return BASIS_RATES;
	}
}

static uint64_t length_of(const struct run_facts *facts, uint64_t counted)
{
	return facts->duration ? counted : facts->stated_length;
}

void finish_comparison(struct snapshot_build *build, struct span baseline)
{
	struct snapshot *snapshot = build->snapshot;
	struct comparison *comparison = &snapshot->comparison;
	const struct column *now = snapshot->columns, *before = now + snapshot_baseline(snapshot);
	struct compared_side *old = &comparison->before, *new = &comparison->now;
	uint64_t opened = before->is_other_run ? before->event.opened : 0;

	old->facts = build->profile->baseline_facts;
	old->length =
		length_of(&old->facts, baseline.to - CLAMP(opened, baseline.from, baseline.to));
	new->facts = snapshot->facts;
	new->length = length_of(&new->facts, snapshot_open_time(snapshot, 0));
	if (build->query->no_cmdline)
		old->facts.title[0] = '\0';
	if (!choose_unit(comparison, before, now) ||
	    (build->query->by_amount &&
	     same_text(before->event.name, "rss") != same_text(now->event.name, "rss"))) {
		old->scale = new->scale = 0;
		return;
	}
	finish_error(before, old);
	finish_error(now, new);
	comparison->reason = reason_for_basis(snapshot);
	comparison->basis = basis_for(comparison->reason, build->query);
	if (comparison->basis == BASIS_RATES) {
		old->scale /= to_seconds(old->length);
		new->scale /= to_seconds(new->length);
	}
}
