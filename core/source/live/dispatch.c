#include "core/source/live/dispatch.h"

#include "core/source/live/descriptors.h"
#include "core/source/live/rate_control.h"
#include "core/source/perf_event/decode.h"

/* A burst can fill the queue too, while the analyser reads a new file. Short samples still fit. */
static bool shorten_if_behind(struct dispatch *dispatch, const struct open_event *opened,
			      struct kernel_sample *sample)
{
	const struct queue *queue = dispatch->follow.writer->queue;

	if (likely(!opened->backup) || sample->stack.size <= BACKUP_COPY ||
	    queue_backlog(queue) < queue_capacity(queue) / 2)
		return false;
	sample->stack.size = BACKUP_COPY;
	dispatch->shortened++;
	return true;
}

/*
 * The weight is the number of faults that the stack stands for. Without the addresses of the other
 * faults, their pages are counted as having had none, so then it stands only for itself.
 */
static void describe_fault(const struct open_event *opened, const struct kernel_sample *sample,
			   struct record_sample *record)
{
	record->address = sample->address;
	record->was_mapped = sample->page_size;
	record->weight = opened->has_only_addresses ? 0 : opened->backup ? sample->period : 1;
}

static void describe_allocation(const struct kernel_sample *sample, struct record_sample *record)
{
	struct reader raw = sample->raw;

	record->in_allocator = true;
	record->address = reader_u64(&raw);
	record->weight = reader_u64(&raw);
}

/* False if it was dropped. */
static bool send_sample(struct dispatch *dispatch, struct open_event *opened,
			struct kernel_sample *sample, uint32_t woken_tid)
{
	bool is_shortened = shorten_if_behind(dispatch, opened, sample);
	struct event_payload payload = {sample->raw.data, (uint32_t)sample->raw.size,
					sample->address, sample->source};
	struct queue_writer *writer = dispatch->follow.writer;
	struct label_list labels =
		woken_tid ? NO_LABELS : event_labels(opened->event, &payload, &dispatch->labels);
	struct record_sample *record = (void *)queue_writer_reserve(
		writer, RECORD_SAMPLE, sample_record_size(sample, labels));

	if (!record) {
		writer->unreported_drops += opened->thinning - 1;
		return false;
	}
	sample_record_store(sample, labels, record);
	opened->has_samples = true;
	record->event = opened->event_number;
	record->samples = opened->thinning;
	if (opened->scale > 1)
		record->weight = (uint64_t)((double)record->weight * opened->scale);
	if (opened->event == dispatch->coverage.timer)
		dispatch->coverage.time.sampled += record->weight;
	record->in_interrupt = event_in_interrupt(opened->event, &payload);
	record->is_backup = is_shortened || opened->ring == RING_BACKUP;
	record->kind = opened->part->kind;
	record->woken_tid = woken_tid;
	if (opened->event->role == ROLE_RSS)
		describe_fault(opened, sample, record);
	if (opened->event->allocations.is_set)
		describe_allocation(sample, record);
	queue_writer_commit(writer, &record->head);
	return true;
}

static bool is_of_target(const struct dispatch *dispatch, const struct open_event *opened,
			 const struct known_thread *task, uint32_t tid)
{
	const struct task_follow *follow = &dispatch->follow;

	/* Until its exec, a command runs our code. */
	if (opened->is_filtered && follow->events->task_set->kind == TASKS_COMMAND &&
	    !dispatch->task_records)
		return false;
	if (task)
		return task->sampled;
	if (opened->part->kind == SAMPLE_SWITCHING)
		return false;
	return opened->is_filtered ? follow_has_just_exited(follow, tid) : follows_all(follow);
}

static bool is_needless_backup(struct dispatch *dispatch, struct open_event *opened, int cpu)
{
	if (opened->backup)
		cpus_add(&opened->backup->just_sampled, cpu);
	if (likely(opened->ring != RING_BACKUP))
		return false;

	bool has_sample = cpus_have(&opened->just_sampled, cpu);

	cpus_remove(&opened->just_sampled, cpu);
	dispatch->recovered += !has_sample && !opened->has_only_addresses;
	return has_sample;
}

static void dispatch_waking(struct dispatch *dispatch, struct open_event *opened,
			    struct kernel_sample *sample)
{
	struct known_thread *woken =
		wakeups_accept(&dispatch->wakeups, &dispatch->follow, opened, sample);
	struct known_thread *waker =
		thread_table_find(dispatch->follow.events->tasks, sample->head.tid);

	if (waker)
		target_cost_add_sample(&dispatch->cost, opened, waker, sample);
	if (!woken)
		return;
	sample->reading = instant_reads_of_sample(dispatch->reads, opened, &sample->head);
	send_sample(dispatch, opened, sample, woken->tid);
}

static void dispatch_sample(struct dispatch *dispatch, struct open_event *opened,
			    const struct perf_event_header *header)
{
	struct kernel_sample sample;

	if (!opened->event || !decode_sample(&opened->attr, header, header->size, &sample))
		return;
	opened->samples++;
	if (opened->part->kind == SAMPLE_WAKING) {
		dispatch_waking(dispatch, opened, &sample);
		return;
	}

	struct known_thread *task =
		thread_table_find(dispatch->follow.events->tasks, sample.head.tid)
			?: follow_missed_thread(&dispatch->follow, opened, &sample.head);
	bool is_switch = opened->part->kind == SAMPLE_SWITCHING;

	if (is_switch)
		rate_control_count_switch(dispatch->follow.events, sample.head.cpu);
	if (!open_events_accept(dispatch->follow.events, opened, task, sample.id, &sample.head) ||
	    !is_of_target(dispatch, opened, task, sample.head.tid))
		return;
	target_cost_add_sample(&dispatch->cost, opened, task, &sample);
	if (!timer_pace_keeps(&opened->pace) ||
	    is_needless_backup(dispatch, opened, sample.head.cpu) ||
	    (is_switch && task->has_lost_switches))
		return;
	identity_watch_precede(&dispatch->identities, &sample.head);
	opened->has_fired = opened->pace.period;
	dispatch->follow.timers.sampled_time += opened->pace.period;
	if (!opened->has_only_addresses)
		sample.reading = instant_reads_of_sample(dispatch->reads, opened, &sample.head);
	if (send_sample(dispatch, opened, &sample, 0) && is_switch)
		blocked_stacks_sampled(dispatch->follow.blocked, task, &sample);
}

static void dispatch_switch(struct dispatch *dispatch, struct known_thread *task,
			    const struct record_switch *record)
{
	if (!task || !task->sampled)
		return;
	if (record->out) {
		target_cost_add_switch(&dispatch->cost, dispatch->follow.events, task);
		identity_watch_precede(&dispatch->identities, &record->head);
	}

	struct blocked_stacks *blocked = dispatch->follow.blocked;
	struct record *message = record->head.time > blocked->gap_until
					 ? queue_writer_reserve(dispatch->follow.writer,
								RECORD_SWITCH, sizeof(*record))
					 : NULL;

	if (!message) {
		blocked_stacks_lose_thread(blocked, task);
		return;
	}
	queue_writer_commit(dispatch->follow.writer, memcpy(message, record, sizeof(*record)));
	blocked_stacks_switched(blocked, task, record);
}

void dispatch_gap(void *context, uint64_t until)
{
	blocked_stacks_lose_all(((struct dispatch *)context)->follow.blocked, until);
}

/* Adds the kernel's count of lost records. Returns it less those counted twice or recovered. */
static uint64_t count_loss(struct dispatch *dispatch, uint64_t reported)
{
	const struct open_events *events = dispatch->follow.events;
	uint64_t twice = open_events_lost_twice(events) + dispatch->recovered;
	uint64_t repeats = MIN(reported, twice - MIN(twice, dispatch->lost_twice));

	dispatch->lost_twice += repeats;

	/* Skipped ticks never reach the filter. cpu_coverage.h finds the target's part of them. */
	if (reported > repeats && events->has_filtered_timers && !events->rings->ever_overflowed) {
		dispatch->skipped += reported - repeats;
		notice_info(events->notices, "timer-ticks-skipped");
		return 0;
	}
	dispatch->lost += reported - repeats;
	return reported - repeats;
}

static void send_free(void *writer, const struct record_free *record)
{
	queue_writer_send(writer, &record->head, sizeof(*record));
}

void dispatch_frees(struct dispatch *dispatch, uint64_t until)
{
	heap_source_each_free(&dispatch->follow.events->heap, until, send_free,
			      dispatch->follow.writer);
}

static void dispatch_side_record(struct dispatch *dispatch, const struct open_event *opened,
				 uint64_t id, const union side_record *record, size_t size)
{
	struct open_events *events = dispatch->follow.events;
	enum record_type type = record->head.type;

	/* These are only for pinned readers. */
	if (type == RECORD_SWITCH && (opened->event || !dispatch->follow.blocked->events.count))
		return;

	/* A rename's id may be that of the renaming task. Duplicate renames are harmless. */
	bool is_rename = type == RECORD_COMM && !record->comm.exec;

	/* The task whose event wrote it, unless it is a rename. */
	struct known_thread *task = thread_table_find(
		events->tasks, type == RECORD_FORK ? record->fork.parent_tid : record->head.tid);

	if (!task && type == RECORD_COMM && record->comm.exec)
		task = follow_exec(&dispatch->follow, opened, record->head.pid);
	if ((!task && !follows_all(&dispatch->follow)) ||
	    (!is_rename && !open_events_accept(events, opened, task, id, &record->head)))
		return;
	if (type == RECORD_SWITCH) {
		dispatch_switch(dispatch, task, &record->context_switch);
		return;
	}
	dispatch->task_records++;
	if (type == RECORD_FORK && !follow_fork(&dispatch->follow, task, &record->fork))
		return;
	if (task && (type == RECORD_MMAP || (type == RECORD_COMM && !is_rename)))
		task->is_in_exec = type == RECORD_COMM;
	if (type == RECORD_EXIT && !follow_exit(&dispatch->follow, record->head.tid))
		return;
	if (type == RECORD_EXIT)
		dispatch_frees(dispatch, record->head.time);
	heap_source_follow(&events->heap, &record->head);
	identity_watch_precede(&dispatch->identities, &record->head);
	queue_writer_send(dispatch->follow.writer, &record->head, size);
	if (type == RECORD_FORK && task)
		blocked_stacks_forked(dispatch->follow.blocked, task, record->head.tid);
}

void dispatch_record(void *context, const struct perf_event_header *header)
{
	struct dispatch *dispatch = context;
	const struct perf_event_attr *layout = &dispatch->follow.events->all.items[0]->attr;
	uint64_t id = decode_id(layout, header, header->size);
	struct open_event *opened = map_get_pointer(&dispatch->follow.events->by_id, id);
	union side_record record;

	dispatch->records++;
	if (header->type == PERF_RECORD_SAMPLE) {
		if (opened)
			dispatch_sample(dispatch, opened, header);
		return;
	}

	size_t size = decode_side_record(layout, header, header->size, &record);

	if (opened && opened->has_only_addresses && header->type == PERF_RECORD_LOST)
		notice_warning(dispatch->follow.events->notices, "rss-faults-lost");
	if (opened && opened->ring == RING_BACKUP)
		return;
	if (size && record.head.type == RECORD_LOSS) {
		if (record.loss.kind == LOSS_KERNEL) {
			uint64_t known = MIN(record.loss.count, dispatch->lost_early);

			dispatch->lost_early -= known;
			record.loss.count = count_loss(dispatch, record.loss.count - known);
		}
		if (record.loss.count)
			queue_writer_send(dispatch->follow.writer, &record.head, size);
	} else if (size && opened) {
		dispatch_side_record(dispatch, opened, id, &record, size);
	}
}

uint64_t dispatch_read_losses(const struct dispatch *dispatch)
{
	uint64_t lost = dispatch->follow.events->closed_lost;

	vec_each(opened, &dispatch->follow.events->all)
		if ((*opened)->ring != RING_BACKUP)
			lost += descriptors_read(*opened).lost;
	return lost;
}

void dispatch_send_losses(struct dispatch *dispatch, uint64_t total)
{
	uint64_t known = dispatch->lost + dispatch->lost_twice + dispatch->skipped;
	uint64_t unreported = total - MIN(total, known);

	dispatch->lost_early += unreported;
	queue_writer_send_loss(dispatch->follow.writer, LOSS_KERNEL,
			       count_loss(dispatch, unreported));
}
