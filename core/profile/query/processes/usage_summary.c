#include "core/profile/query/processes/usage_summary.h"

#include "core/profile/query/selection.h"

static bool is_process(const struct usage_reading *reading)
{
	return reading->pid != USAGE_TARGET && reading->pid != USAGE_MACHINE;
}

static bool selects_process(const struct selection *selection, const struct usage_reading *reading)
{
	struct labels labels = {
		.pid = reading->pid,
		.tid = reading->pid,
		.comm = reading->name,
		.identity = usage_identity(&selection->profile->tables.identities, reading)};

	return selects_labels(selection, &labels, false);
}

static struct size_trend trend_of(const usage_series *series, uint64_t from, uint64_t to)
{
	if (!series || series->items->time > to)
		return (struct size_trend){0};

	const struct usage_reading *first = usage_at(series, from), *last = usage_at(series, to);
	struct size_trend trend = {
		.first = first->resident,
		.last = last->resident,
		.peak = first->time >= from ? first->peak : first->resident,
		.processes = is_process(last) ? 1 : last->processes,
		.has_exited = last->state == STATE_EXITED,
	};

	for (const struct usage_reading *reading = first + 1; reading <= last; reading++)
		trend.peak = MAX(trend.peak, reading->peak);
	for (uint64_t i = 0; i < TREND_BINS; i++)
		trend.bins[i] =
			usage_at(series, to - (to - from) / TREND_BINS * (TREND_BINS - 1 - i))
				->resident;
	return trend;
}

/* Each reading counts for as much of its time as is in the window. */
static void average_cpu(const usage_series *series, uint64_t from, uint64_t to,
			struct usage_summary *usage)
{
	const struct usage_reading *last = &vec_last(series), *first = usage_at(series, from);
	double sums[CPU_PART_COUNT] = {0}, time = 0;

	/* A window that is later than every reading has the latest. */
	if (first == last && series->count > 1)
		from = (--first)->time;
	for (const struct usage_reading *at = first + 1; at <= last && at[-1].time < to; at++) {
		double length = (double)(MIN(at->time, to) - MAX(at[-1].time, from));

		time += length;
		for (enum cpu_part part = 0; part < CPU_PART_COUNT; part++)
			sums[part] += length * at->machine.cpu[part];
	}
	usage->has_cpu = time > 0;
	for (enum cpu_part part = 0; usage->has_cpu && part < CPU_PART_COUNT; part++)
		usage->cpu[part] = 100 * sums[part] / time / CPU_SHARE_SCALE;
}

static void list_processes(struct profile *profile, struct snapshot *snapshot)
{
	cleanup(selection_free) struct selection selection;

	selection_init(&selection, profile, &snapshot->query);
	map_each(slot, &profile->usage.by_pid) {
		const struct usage_reading *reading = usage_at(slot->pointer, snapshot->to);
		bool is_gone = reading->state == STATE_EXITED && reading->time < snapshot->from;

		if (!is_process(reading) || reading->time > snapshot->to || is_gone)
			continue;
		vec_push(&snapshot->processes,
			 (struct process_status){
				 .pid = reading->pid,
				 .name = arena_strdup(&snapshot->arena, reading->name),
				 .state = reading->state,
				 .resident = reading->resident,
				 .identity = usage_identity(&profile->tables.identities, reading),
				 .selected = selects_process(&selection, reading),
			 });
	}
}

void usage_summarise(struct profile *profile, struct snapshot *snapshot)
{
	const struct map *by_pid = &profile->usage.by_pid;
	const struct query *query = &snapshot->query;
	const usage_series *machine = map_get_pointer(by_pid, USAGE_MACHINE);
	uint32_t pid = query->pids.count == 1 ? query->pids.items[0] : USAGE_TARGET;
	struct usage_summary *usage = &snapshot->usage;

	usage->resident = trend_of(map_get_pointer(by_pid, pid), snapshot->from, snapshot->to);
	usage->memory = trend_of(machine, snapshot->from, snapshot->to);
	if (machine) {
		usage->memory_total = usage_at(machine, snapshot->to)->machine.memory_total;
		average_cpu(machine, snapshot->from, snapshot->to, usage);
	}
	if (query->processes)
		list_processes(profile, snapshot);
}

void profile_each_usage(struct profile *profile, const struct query *query, uint64_t from,
			uint64_t to, uint32_t *cursor, usage_visitor *visit, void *context)
{
	if (*cursor == profile->usage.serial)
		return;

	cleanup(selection_free) struct selection selection;

	selection_init(&selection, profile, query);
	map_each(slot, &profile->usage.by_pid) {
		const usage_series *series = slot->pointer;
		const struct usage_reading *last = &vec_last(series);

		for (const struct usage_reading *at = usage_at(series, from);
		     last->serial > *cursor && at <= last && at->time <= (to ?: UINT64_MAX); at++) {
			struct usage_reading reading = *at;
			bool is_earlier = at->time < from;

			if (at->serial <= *cursor || (is_earlier && at->state == STATE_EXITED) ||
			    (is_process(at) && !selects_process(&selection, at)))
				continue;
			reading.peak = is_earlier ? at->resident : at->peak;
			visit(context, &reading);
		}
	}
	*cursor = profile->usage.serial;
}
