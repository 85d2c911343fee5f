#include "core/source/live/cpu_coverage.h"

#include "core/base/privilege.h"

void cpu_coverage_add_event(struct cpu_coverage *coverage, const struct open_events *events,
			    const struct event *event)
{
	const struct event_part *part = event->parts.items;

	/* With :u or :k, the user has left time out. */
	if (coverage->timer || event->unit != UNIT_CPU_TIME ||
	    !(event_part_sees_all_modes(part) || part->lacks_privilege))
		return;
	coverage->timer = event;
	coverage->zero = cpu_clock_read(&events->clock);
	if (events->clock.is_unreliable)
		notice_warning(events->notices, "cpu-time-not-counted");
}

static const struct open_event *find_timer(const struct cpu_coverage *coverage,
					   const struct open_events *events)
{
	vec_each(opened, &events->all)
		if ((*opened)->event == coverage->timer && !(*opened)->replaced_at)
			return *opened;
	return NULL;
}

void cpu_coverage_update(struct cpu_coverage *coverage, const struct open_events *events,
			 uint64_t counted, struct queue_writer *writer)
{
	const struct open_event *timer = coverage->timer ? find_timer(coverage, events) : NULL;

	if (!timer || events->clock.is_unreliable)
		return;
	coverage->time.counted = counted - MIN(counted, coverage->zero);

	/* Whether a per-CPU timer hits a short burst is chance, and so is whether a tick does. */
	if (!timer->per_task)
		coverage->time.step = timer->attr.sample_period + cpu_clock_step(&events->clock);

	struct record_cpu_time record = {{RECORD_CPU_TIME, .cpu = -1}, coverage->time};

	queue_writer_send(writer, &record.head, sizeof(record));
}

void cpu_coverage_explain(const struct cpu_coverage *coverage, const struct open_events *events,
			  bool has_short_tasks, bool has_losses)
{
	const struct open_event *timer =
		cpu_time_missed(&coverage->time) > 0 ? find_timer(coverage, events) : NULL;

	if (!timer)
		return;
	if (has_short_tasks)
		notice_warning(events->notices, "short-tasks",
			       has_capability(NEEDS_BPF) ? "use -a" : privilege_fix(NEEDS_BPF));
	else if (!has_losses && !timer->part->lacks_privilege && timer->per_task)
		notice_warning(events->notices, "timer-period-too-long");
	else if (!has_losses && !timer->part->lacks_privilege)
		notice_warning(events->notices, "timer-missed-time");
}
