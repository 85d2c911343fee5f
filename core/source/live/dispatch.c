#include "core/source/live/dispatch.h"

#include "core/base/privilege.h"
#include "core/source/live/attach.h"
#include "core/source/live/descriptors.h"
#include "core/source/perf_event/decode.h"

static bool takes_all(const struct relay *relay)
{
	return relay->streams->scope->kind == SCOPE_MACHINE;
}

/* An event of our own on a task that we do not know: its fork record was among the lost. */
static struct roster_task *find_newcomer(struct relay *relay, const struct stream *stream,
					 const struct record *head)
{
	const struct scope *scope = relay->streams->scope;

	if (!relay->lost_track || !stream->per_task || !scope->descendants || scope->tids.count)
		return NULL;
	proc_describe(head->pid, relay->outlet);
	return roster_add(relay->streams->tasks, head->pid, head->tid, true);
}

/* False if it was dropped. */
static bool send_sample(struct relay *relay, const struct stream *stream,
			const struct kernel_sample *sample)
{
	struct event_payload payload = {sample->raw.data, (uint32_t)sample->raw.size,
					sample->address, sample->source};
	char fields[EVENT_FIELDS_MAX];
	size_t length = event_describe(stream->event, &payload, fields);

	length = strnlen(fields, length);

	struct record_sample *record = (void *)outlet_reserve(relay->outlet, RECORD_SAMPLE,
							      sample_record_size(sample, length));

	if (!record) {
		relay->outlet->untold += stream->thinning - 1;
		return false;
	}
	sample_record_store(sample, fields, length, record);
	record->event = stream->event_number;
	record->samples = stream->thinning;
	if (stream->scale > 1)
		record->weight = (uint64_t)((double)record->weight * stream->scale);
	record->in_interrupt = event_in_interrupt(stream->event, &payload);
	record->on_cpu = stream->event->role == ROLE_WALL && stream->part->kind == PART_SAMPLES;
	record->is_return = stream->part->kind == PART_RETURNS;
	outlet_commit(relay->outlet, &record->head);
	return true;
}

static void relay_sample(struct relay *relay, struct stream *stream,
			 const struct perf_event_header *header)
{
	struct kernel_sample sample;

	if (!stream->event || !decode_sample(&stream->attr, header, header->size, &sample))
		return;
	stream->samples++;

	struct roster_task *task = roster_find(relay->streams->tasks, sample.head.tid)
					   ?: find_newcomer(relay, stream, &sample.head);
	bool is_switch = stream->part->kind == PART_SWITCHES;

	if (!streams_admit(relay->streams, stream, task, sample.id, &sample.head) ||
	    (task ? !task->sampled : is_switch || !takes_all(relay)))
		return;
	relay->timer_samples += stream->per_task && stream->event->unit == UNIT_CPU_TIME;
	if (send_sample(relay, stream, &sample) && is_switch)
		task->has_switch_stack = true;
}

static void relay_switch(struct relay *relay, struct roster_task *task,
			 const struct record_switch *record)
{
	if (!task || !task->sampled)
		return;
	waits_switched(relay->waits, task, record);

	struct record *message = outlet_reserve(relay->outlet, RECORD_SWITCH, sizeof(*record));

	if (message)
		outlet_commit(relay->outlet, memcpy(message, record, sizeof(*record)));
	else
		relay->waits->in_doubt = true;
}

static bool follow_fork(struct relay *relay, const struct roster_task *parent,
			const struct record_fork *fork)
{
	struct streams *streams = relay->streams;
	uint32_t pid = fork->head.pid;
	bool sampled =
		!parent || takes_all(relay) || scope_samples_child(streams->scope, parent, pid);

	if (!pid || (!sampled && pid != parent->pid))
		return false;

	struct roster_task *child = roster_add(streams->tasks, pid, fork->head.tid, sampled);

	if (parent)
		attach_newborn(streams, parent, child, fork->head.time);
	return true;
}

/* The thread that called exec may have had another id until now. */
static struct roster_task *follow_exec(struct relay *relay, const struct stream *stream,
				       uint32_t pid)
{
	struct roster *tasks = relay->streams->tasks;
	struct roster_task *task = roster_exec(tasks, pid);

	if (task->sampled || (stream->per_task && relay->streams->scope->tids.count))
		return task;
	roster_remove(tasks, task);
	return takes_all(relay) && pid ? roster_add(tasks, pid, pid, true) : NULL;
}

/*
 * When a task executes a set-ID or unreadable program, the kernel takes its own events away and
 * writes an exit record, though it lives on. True if it is still ours to follow; if not, it may be
 * gone from the roster.
 */
static bool follow_set_id(struct relay *relay, struct roster_task *task)
{
	struct streams *streams = relay->streams;
	autovec task_list found = {0};
	uint32_t pid = task->pid, tid = task->tid;

	task->is_executing = false;
	if (streams->machine_wide)
		return !proc_thread_has_ended(pid, tid);
	if (!attach_again(streams, task, &found)) {
		relay->lost_to_set_id |= !streams->tasks->sampled;
		if (!has_capability(NEEDS_PERFMON) && !has_capability(NEEDS_SYS_PTRACE))
			notice(streams->notices,
			       "a set-ID or unreadable program was run, which "
			       "only root may sample: %s",
			       privilege_fix(NEEDS_SYS_PTRACE));
		else
			notice(streams->notices,
			       "a set-ID or unreadable program %s; -a misses none",
			       proc_thread_has_ended(pid, tid) ? "ended before it could be sampled"
							       : "is not sampled");
		return false;
	}
	notice(streams->notices,
	       "the start of a set-ID or unreadable program is not sampled; -a misses none");
	relay_describe(relay, &found);
	if (relay->waits->events.count)
		waits_find_blocked(relay->waits, streams->scope);
	return true;
}

/* False if it is no real exit. */
static bool follow_exit(struct relay *relay, uint32_t tid)
{
	struct streams *streams = relay->streams;
	struct roster_task *task = roster_find(streams->tasks, tid);

	if (!task)
		return true;
	descriptors_close_on_task(streams, task);
	if (task->is_executing && follow_set_id(relay, task))
		return false;
	relay->exits++;
	task = roster_find(streams->tasks, tid);
	if (task)
		roster_remove(streams->tasks, task);
	return true;
}

/* Takes in the kernel's count of lost records, and gives how many of them were not repeats. */
static uint64_t count_loss(struct relay *relay, uint64_t told)
{
	uint64_t twice = streams_lost_twice(relay->streams);
	uint64_t repeats = MIN(told, twice - MIN(twice, relay->lost_twice));

	relay->lost_twice += repeats;
	relay->lost += told - repeats;
	return told - repeats;
}

static void relay_loss(struct relay *relay, struct record_loss *loss)
{
	if (loss->kind == LOSS_KERNEL)
		loss->count = count_loss(relay, loss->count);
	if (loss->count)
		outlet_send(relay->outlet, &loss->head, sizeof(*loss));
}

static void relay_side_record(struct relay *relay, const struct stream *stream, uint64_t id,
			      const union side_record *record, size_t size)
{
	struct streams *streams = relay->streams;
	enum record_type type = record->head.type;

	/* Any thread may rename another, so the id may be a stranger's. A repeat does no harm. */
	bool is_rename = type == RECORD_COMM && !record->comm.exec;

	/* The task whose event wrote it, unless it is a rename. */
	struct roster_task *task = roster_find(
		streams->tasks, type == RECORD_FORK ? record->fork.parent_tid : record->head.tid);

	if (!task && type == RECORD_COMM && record->comm.exec)
		task = follow_exec(relay, stream, record->head.pid);
	if ((!task && !takes_all(relay)) ||
	    (!is_rename && !streams_admit(streams, stream, task, id, &record->head)))
		return;
	if (type == RECORD_SWITCH) {
		relay_switch(relay, task, &record->context_switch);
		return;
	}
	relay->task_records++;
	if (type == RECORD_FORK && !follow_fork(relay, task, &record->fork))
		return;
	if (task && (type == RECORD_MMAP || (type == RECORD_COMM && !is_rename)))
		task->is_executing = type == RECORD_COMM;
	if (type == RECORD_EXIT && !follow_exit(relay, record->head.tid))
		return;
	outlet_send(relay->outlet, &record->head, size);
}

void relay_record(void *context, const struct perf_event_header *header)
{
	struct relay *relay = context;
	const struct perf_event_attr *layout = &relay->streams->all.items[0]->attr;
	uint64_t id = decode_id(layout, header, header->size);
	struct stream *stream = map_get_pointer(&relay->streams->by_id, id);
	union side_record record;

	relay->records++;
	if (header->type == PERF_RECORD_SAMPLE) {
		if (stream)
			relay_sample(relay, stream, header);
		return;
	}

	size_t size = decode_side_record(layout, header, header->size, &record);

	if (size && record.head.type == RECORD_LOSS)
		relay_loss(relay, &record.loss);
	else if (size && stream)
		relay_side_record(relay, stream, id, &record, size);
}

void relay_describe(struct relay *relay, const task_list *tasks)
{
	cleanup(map_free) struct map described = {0};
	uint32_t hidden = 0, first_hidden = 0;

	vec_each(task, tasks) {
		uint32_t pid = (*task)->pid;

		if (!map_get(&described, pid) && proc_describe(pid, relay->outlet) == MAPS_HIDDEN &&
		    !hidden++)
			first_hidden = pid;
		map_put(&described, pid, true);
	}
	if (!hidden)
		return;

	autofree char *others = hidden > 1 ? xasprintf(" and %u more", hidden - 1) : NULL;

	notice(relay->streams->notices,
	       "/proc/%u/maps%s may not be read, so code that is already loaded there is [unknown] "
	       "and has no callers: %s",
	       first_hidden, others ?: "", privilege_fix(NEEDS_SYS_PTRACE));
}

static void bury_the_dead(struct relay *relay)
{
	autovec task_list known = {0};

	roster_list(relay->streams->tasks, &known);
	vec_each(each, &known) {
		struct roster_task *task = *each;
		struct record exit = {.type = RECORD_EXIT, .cpu = -1, task->pid, task->tid};

		if (!proc_thread_has_ended(task->pid, task->tid))
			continue;
		outlet_send(relay->outlet, &exit, sizeof(exit));
		descriptors_close_on_task(relay->streams, task);
		roster_remove(relay->streams->tasks, task);
	}
}

void relay_recover(struct relay *relay)
{
	struct streams *streams = relay->streams;
	autovec task_list tasks = {0};

	notice(streams->notices,
	       "the kernel had no room for some records of new tasks and mappings, so /proc was "
	       "read again: samples from just before may lack names");
	relay->lost_track = true;
	bury_the_dead(relay);

	/* Those found have inherited the events. */
	scope_rescan(streams->scope, streams->tasks, &tasks);
	roster_list(streams->tasks, &tasks);
	relay_describe(relay, &tasks);
}

static bool has_task_timers(const struct streams *streams)
{
	vec_each(stream, &streams->all)
		if ((*stream)->per_task && (*stream)->event &&
		    (*stream)->event->unit == UNIT_CPU_TIME)
			return true;
	return false;
}

void relay_check_short_tasks(struct relay *relay)
{
	/* Each task leaves half a period unsampled on average, so this is a tenth of the time. */
	if (relay->told_of_short_tasks || relay->exits < 100 ||
	    5 * relay->exits < relay->timer_samples || !has_task_timers(relay->streams))
		return;
	relay->told_of_short_tasks = true;
	notice(relay->streams->notices,
	       "the target has many short tasks, which are under-counted, since each task's timer "
	       "starts at its birth: raise -F, or use -a, whose timers run on");
}

void relay_last_losses(struct relay *relay)
{
	uint64_t lost = relay->streams->closed_lost, told = relay->lost + relay->lost_twice;

	vec_each(stream, &relay->streams->all)
		lost += descriptors_read(*stream).lost;
	outlet_send_loss(relay->outlet, LOSS_KERNEL, count_loss(relay, lost - MIN(lost, told)));
}
