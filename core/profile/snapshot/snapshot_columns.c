#include "core/profile/snapshot/snapshot_columns.h"

static void add_column(struct snapshot_build *build, const struct dataset *dataset, uint32_t event)
{
	struct snapshot *snapshot = build->snapshot;
	struct column column = {.event.name = "",
				.is_baseline = dataset == &build->profile->baseline};

	column.is_other_run = column.is_baseline && build->profile->baseline_is_foreign;
	if (event < dataset->events.count)
		column.event = dataset->events.items[event];
	column.event.name = arena_strdup(&snapshot->arena, column.event.name);

	struct event_info weighed = weighed_event(build->query, &column.event);

	column.unit = weighed.unit;
	column.exponent = weighed.exponent + build->exponents[snapshot->column_count];
	build->column_events[snapshot->column_count] = event;
	snapshot->columns[snapshot->column_count++] = column;
}

/* The baseline's event of the same name, or else its first. */
static uint32_t baseline_event(const struct dataset *baseline, const char *name)
{
	for (uint32_t event = 0; event < baseline->events.count; event++)
		if (same_event(baseline->events.items[event].name, name))
			return event;
	return 0;
}

void choose_columns(struct snapshot_build *build)
{
	struct snapshot *snapshot = build->snapshot;
	const struct profile *profile = build->profile;
	const struct dataset *sampled = &profile->sampled;
	bool all_fit = sampled->events.count <= EVENT_COLUMNS_MAX;

	add_column(build, sampled, build->query->event);
	for (uint32_t event = 0; event < sampled->events.count; event++) {
		uint64_t samples = sampled->event_samples.items[event];

		vec_push(&snapshot->events, sampled->events.items[event]);
		vec_last(&snapshot->events).name =
			arena_strdup(&snapshot->arena, sampled->events.items[event].name);
		vec_push(&snapshot->event_samples, samples);
		build->counts_calls |= build->query->call_costs &&
				       call_role_of(&vec_last(&snapshot->events)) == CALL_COUNT;
		if (query_has_event(build->query, event) && event != build->query->event &&
		    (all_fit || samples) && snapshot->column_count < EVENT_COLUMNS_MAX)
			add_column(build, sampled, event);
	}
	if (build->query->compare && profile->has_baseline)
		add_column(build, &profile->baseline,
			   baseline_event(&profile->baseline, snapshot->columns[0].event.name));
}

void set_column_times(struct snapshot *snapshot, struct span span, uint64_t history_from)
{
	snapshot->from = snapshot->to = span.to;
	for (uint32_t i = 0; i < snapshot->column_count; i++) {
		struct column *column = &snapshot->columns[i];

		column->from =
			CLAMP(column->is_baseline ? 0 : column->event.opened, span.from, span.to);
		if (!column->is_baseline)
			snapshot->from = MIN(snapshot->from, column->from);
	}
	snapshot->history_from =
		CLAMP(snapshot->columns[0].event.opened, history_from, snapshot->facts.duration);
}

uint32_t column_of_event(const struct snapshot_build *build, uint32_t event)
{
	for (uint32_t column = 0; column < build->snapshot->column_count; column++)
		if (build->column_events[column] == event &&
		    build->snapshot->columns[column].is_baseline == build->in_baseline)
			return column;
	return NO_COLUMN;
}
