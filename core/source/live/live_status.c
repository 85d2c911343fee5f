/* What the sampler tells of the run itself: its state, losses, cost, and why an event is silent. */
#include "core/base/clock.h"
#include "core/source/live/descriptors.h"
#include "core/source/live/sampler.h"

#define COUNT_INTERVAL SECOND

/* Reading the CPU clock of many threads may take a 500th of the sampler's time. */
#define CLOCK_COST_RATIO 500

/* Reading a descriptor can interrupt another CPU, so more than this are read only on request. */
#define FEW_DESCRIPTORS 1024
#define SILENCE_REQUEST_LIFETIME (10 * SECOND)

bool live_targets_exited(struct live *live)
{
	if (command_has_ended(&live->command) && live->task_set.kind == TASKS_COMMAND)
		return true;
	return live->task_set.kind == TASKS_NAMED &&
	       (!live->tasks.sampled || live->targets_are_gone);
}

/* During the run, the counts of an event that has samples are needed only for --around. */
static void read_silence_counts(struct live *live, bool is_final, silence_list *silences)
{
	bool reads_all = is_final || live->sampling->around, needs_time = false;

	if (!silences->items)
		return;
	vec_each(silence, silences)
		silence->has_counts = true;
	vec_each(opened, &live->events.all)
		if ((*opened)->has_samples && !reads_all)
			silences->items[(*opened)->event_number].has_counts = false;
	vec_each(opened, &live->events.all) {
		struct event_silence *silence = &silences->items[(*opened)->event_number];

		if (!(*opened)->event || (*opened)->ring == RING_BACKUP || !silence->has_counts)
			continue;
		if ((*opened)->is_filtered)
			silence->count = cpu_clock_read(&live->events.clock);
		else
			silence->count += descriptors_read(*opened).value;
		needs_time = true;
	}

	/* The tracker is open from the start, and runs whenever the target does. */
	uint64_t time = needs_time ? descriptors_read(live->events.all.items[0]).time_running : 0;

	vec_each(silence, silences)
		silence->target_time = time;
}

static void publish_silences(struct live *live, bool is_final)
{
	const struct task_follow *follow = &live->dispatch.follow;
	silence_list silences = {0};
	bool is_wanted = live->events.descriptor_count <= FEW_DESCRIPTORS ||
			 clock_now() < live->last_silence_request + SILENCE_REQUEST_LIFETIME;

	vec_each(event, &live->sampled_events)
		vec_push(&silences, (struct event_silence){*event, follow->lost_to_set_id,
							   follow->timers.has_short_tasks});
	if (is_final || (live->started && is_wanted))
		read_silence_counts(live, is_final, &silences);

	HOLD(&live->shared_lock);
	vec_free(&live->silences);
	live->silences = silences;
}

static void compare_with_cpu_clock(struct live *live)
{
	struct dispatch *dispatch = &live->dispatch;
	uint64_t work = clock_read(CLOCK_THREAD_CPUTIME_ID), now = clock_now();
	uint64_t counted = cpu_clock_read(&live->events.clock);

	work = clock_read(CLOCK_THREAD_CPUTIME_ID) - work;
	live->next_clock_read = now + MAX(COUNT_INTERVAL, CLOCK_COST_RATIO * work);
	cpu_coverage_update(&dispatch->coverage, &live->events, counted, &live->writer);
	cpu_coverage_explain(&dispatch->coverage, &live->events,
			     dispatch->follow.timers.has_short_tasks,
			     dispatch->lost || live->writer.dropped);
	target_cost_add_probes(&dispatch->cost, heap_source_read_counts(&live->events.heap));
	target_cost_update(&dispatch->cost, &live->events, live->blocked.events.count, counted,
			   now);
}

void live_check_figures(struct live *live, bool is_final)
{
	if (is_final || clock_now() >= live->next_clock_read)
		compare_with_cpu_clock(live);

	if (live->dispatch.shortened || (live->dispatch.recovered && live->rings.ever_overflowed))
		notice_warning(live->notices, "backup-samples-used");

	/* At the end, the losses are reported with their counts. */
	if (is_final || live->reported_losses)
		return;
	if (live->dispatch.lost && live->rings.ever_overflowed)
		notice_warning(live->notices, "losing-in-ring");
	else if (live->writer.dropped)
		notice_warning(live->notices, "losing-in-queue");
	else
		return;
	live->reported_losses = true;
}

void live_publish_status(struct live *live, bool is_final)
{
	bool have_exited = is_final && live_targets_exited(live);
	uint32_t slowdown = rate_control_slowdown(&live->events);
	uint64_t now = clock_now();

	if (is_final || now >= live->next_silence_update ||
	    live->silences.count != live->sampled_events.count) {
		live->next_silence_update = now + COUNT_INTERVAL;
		publish_silences(live, is_final);
	}

	HOLD(&live->shared_lock);
	live->status.targets_exited = have_exited;
	live->status.command_ended = live->command.ended;
	live->status.command_interrupted =
		is_final && live->stopping && live->task_set.kind == TASKS_COMMAND;
	live->status.command_status = live->command.status;
	if (live->task_set.kind == TASKS_COMMAND && live->task_set.descendants)
		live->status.command_peak = live->command.peak;
	live->status.ring_was_full = live->rings.ever_overflowed;
	live->status.slowdown = slowdown;
	live->status.target_cost = live->dispatch.cost.percent;
}
