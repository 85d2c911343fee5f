#include "core/source/live/dispatch.h"

#include "core/base/privilege.h"
#include "core/source/live/attach.h"
#include "core/source/live/descriptors.h"
#include "core/source/perf_event/decode.h"

static bool takes_all(const struct dispatch *dispatch)
{
	return dispatch->events->task_set->kind == TASKS_MACHINE;
}

/* An event of our own on a task that we do not know: its fork record was among the lost. */
static struct known_thread *add_missed_thread(struct dispatch *dispatch,
					      const struct open_event *opened,
					      const struct record *head)
{
	const struct task_set *task_set = dispatch->events->task_set;

	if (!dispatch->lost_track || !opened->per_task || !task_set->descendants ||
	    task_set->tids.count)
		return NULL;
	proc_describe(head->pid, dispatch->writer);
	return thread_table_add(dispatch->events->tasks, head->pid, head->tid, true);
}

/* False if it was dropped. */
static bool send_sample(struct dispatch *dispatch, const struct open_event *opened,
			const struct kernel_sample *sample)
{
	struct event_payload payload = {sample->raw.data, (uint32_t)sample->raw.size,
					sample->address, sample->source};
	char fields[EVENT_FIELDS_MAX];
	size_t length = event_describe(opened->event, &payload, fields);

	length = strnlen(fields, length);

	struct record_sample *record = (void *)queue_writer_reserve(
		dispatch->writer, RECORD_SAMPLE, sample_record_size(sample, length));

	if (!record) {
		dispatch->writer->unreported_drops += opened->thinning - 1;
		return false;
	}
	sample_record_store(sample, fields, length, record);
	record->event = opened->event_number;
	record->samples = opened->thinning;
	if (opened->scale > 1)
		record->weight = (uint64_t)((double)record->weight * opened->scale);
	record->in_interrupt = event_in_interrupt(opened->event, &payload);
	record->on_cpu = opened->event->role == ROLE_WALL && opened->part->kind == PART_SAMPLES;
	record->is_return = opened->part->kind == PART_RETURNS;
	queue_writer_commit(dispatch->writer, &record->head);
	return true;
}

static void dispatch_sample(struct dispatch *dispatch, struct open_event *opened,
			    const struct perf_event_header *header)
{
	struct kernel_sample sample;

	if (!opened->event || !decode_sample(&opened->attr, header, header->size, &sample))
		return;
	opened->samples++;

	struct known_thread *task = thread_table_find(dispatch->events->tasks, sample.head.tid)
					    ?: add_missed_thread(dispatch, opened, &sample.head);
	bool is_switch = opened->part->kind == PART_SWITCHES;

	if (!open_events_accept(dispatch->events, opened, task, sample.id, &sample.head) ||
	    (task ? !task->sampled : is_switch || !takes_all(dispatch)))
		return;
	dispatch->timer_samples += opened->per_task && opened->event->unit == UNIT_CPU_TIME;
	if (send_sample(dispatch, opened, &sample) && is_switch)
		task->has_switch_stack = true;
}

static void dispatch_switch(struct dispatch *dispatch, struct known_thread *task,
			    const struct record_switch *record)
{
	if (!task || !task->sampled)
		return;
	blocked_stacks_switched(dispatch->waits, task, record);

	struct record *message =
		queue_writer_reserve(dispatch->writer, RECORD_SWITCH, sizeof(*record));

	if (message)
		queue_writer_commit(dispatch->writer, memcpy(message, record, sizeof(*record)));
	else
		dispatch->waits->needs_rescan = true;
}

static bool follow_fork(struct dispatch *dispatch, const struct known_thread *parent,
			const struct record_fork *fork)
{
	struct open_events *events = dispatch->events;
	uint32_t pid = fork->head.pid;
	bool sampled = !parent || takes_all(dispatch) ||
		       task_set_samples_child(events->task_set, parent, pid);

	if (!pid || (!sampled && pid != parent->pid))
		return false;

	struct known_thread *child = thread_table_add(events->tasks, pid, fork->head.tid, sampled);

	if (parent)
		attach_new_task(events, parent, child, fork->head.time);
	return true;
}

/* The thread that called exec may have had another id until now. */
static struct known_thread *follow_exec(struct dispatch *dispatch, const struct open_event *opened,
					uint32_t pid)
{
	struct thread_table *tasks = dispatch->events->tasks;
	struct known_thread *task = thread_table_exec(tasks, pid);

	if (task->sampled || (opened->per_task && dispatch->events->task_set->tids.count))
		return task;
	thread_table_remove(tasks, task);
	return takes_all(dispatch) && pid ? thread_table_add(tasks, pid, pid, true) : NULL;
}

/*
 * When a task executes a set-ID or unreadable program, the kernel takes its own events away and
 * writes an exit record, though it lives on. True if it is still ours to follow; if not, it may be
 * gone from the roster.
 */
static bool follow_set_id(struct dispatch *dispatch, struct known_thread *task)
{
	struct open_events *events = dispatch->events;
	autovec thread_list found = {0};
	uint32_t pid = task->pid, tid = task->tid;

	task->is_executing = false;
	if (events->machine_wide)
		return !proc_thread_has_ended(pid, tid);
	if (!attach_again(events, task, &found)) {
		dispatch->lost_to_set_id |= !events->tasks->sampled;
		if (!has_capability(NEEDS_PERFMON) && !has_capability(NEEDS_SYS_PTRACE))
			notice(events->notices,
			       "a set-ID or unreadable program was run, which "
			       "only root may sample: %s",
			       privilege_fix(NEEDS_SYS_PTRACE));
		else
			notice(events->notices, "a set-ID or unreadable program %s; -a misses none",
			       proc_thread_has_ended(pid, tid) ? "ended before it could be sampled"
							       : "is not sampled");
		return false;
	}
	notice(events->notices,
	       "the start of a set-ID or unreadable program is not sampled; -a misses none");
	dispatch_describe(dispatch, &found);
	if (dispatch->waits->events.count)
		blocked_stacks_rescan(dispatch->waits, events->task_set);
	return true;
}

/* False if it is no real exit. */
static bool follow_exit(struct dispatch *dispatch, uint32_t tid)
{
	struct open_events *events = dispatch->events;
	struct known_thread *task = thread_table_find(events->tasks, tid);

	if (!task)
		return true;
	descriptors_close_on_task(events, task);
	if (task->is_executing && follow_set_id(dispatch, task))
		return false;
	dispatch->exits++;
	task = thread_table_find(events->tasks, tid);
	if (task)
		thread_table_remove(events->tasks, task);
	return true;
}

/* Takes in the kernel's count of lost records, and gives how many of them were not repeats. */
static uint64_t count_loss(struct dispatch *dispatch, uint64_t reported)
{
	uint64_t twice = open_events_lost_twice(dispatch->events);
	uint64_t repeats = MIN(reported, twice - MIN(twice, dispatch->lost_twice));

	dispatch->lost_twice += repeats;
	dispatch->lost += reported - repeats;
	return reported - repeats;
}

static void dispatch_loss(struct dispatch *dispatch, struct record_loss *loss)
{
	if (loss->kind == LOSS_KERNEL)
		loss->count = count_loss(dispatch, loss->count);
	if (loss->count)
		queue_writer_send(dispatch->writer, &loss->head, sizeof(*loss));
}

static void dispatch_side_record(struct dispatch *dispatch, const struct open_event *opened,
				 uint64_t id, const union side_record *record, size_t size)
{
	struct open_events *events = dispatch->events;
	enum record_type type = record->head.type;

	/* Any thread may rename another, so the id may be a stranger's. A repeat does no harm. */
	bool is_rename = type == RECORD_COMM && !record->comm.exec;

	/* The task whose event wrote it, unless it is a rename. */
	struct known_thread *task = thread_table_find(
		events->tasks, type == RECORD_FORK ? record->fork.parent_tid : record->head.tid);

	if (!task && type == RECORD_COMM && record->comm.exec)
		task = follow_exec(dispatch, opened, record->head.pid);
	if ((!task && !takes_all(dispatch)) ||
	    (!is_rename && !open_events_accept(events, opened, task, id, &record->head)))
		return;
	if (type == RECORD_SWITCH) {
		dispatch_switch(dispatch, task, &record->context_switch);
		return;
	}
	dispatch->task_records++;
	if (type == RECORD_FORK && !follow_fork(dispatch, task, &record->fork))
		return;
	if (task && (type == RECORD_MMAP || (type == RECORD_COMM && !is_rename)))
		task->is_executing = type == RECORD_COMM;
	if (type == RECORD_EXIT && !follow_exit(dispatch, record->head.tid))
		return;
	queue_writer_send(dispatch->writer, &record->head, size);
}

void dispatch_record(void *context, const struct perf_event_header *header)
{
	struct dispatch *dispatch = context;
	const struct perf_event_attr *layout = &dispatch->events->all.items[0]->attr;
	uint64_t id = decode_id(layout, header, header->size);
	struct open_event *opened = map_get_pointer(&dispatch->events->by_id, id);
	union side_record record;

	dispatch->records++;
	if (header->type == PERF_RECORD_SAMPLE) {
		if (opened)
			dispatch_sample(dispatch, opened, header);
		return;
	}

	size_t size = decode_side_record(layout, header, header->size, &record);

	if (size && record.head.type == RECORD_LOSS)
		dispatch_loss(dispatch, &record.loss);
	else if (size && opened)
		dispatch_side_record(dispatch, opened, id, &record, size);
}

void dispatch_describe(struct dispatch *dispatch, const thread_list *tasks)
{
	cleanup(map_free) struct map described = {0};
	uint32_t hidden = 0, first_hidden = 0;

	vec_each(task, tasks) {
		uint32_t pid = (*task)->pid;

		if (!map_get(&described, pid) &&
		    proc_describe(pid, dispatch->writer) == MAPS_HIDDEN && !hidden++)
			first_hidden = pid;
		map_put(&described, pid, true);
	}
	if (!hidden)
		return;

	autofree char *others = hidden > 1 ? xasprintf(" and %u more", hidden - 1) : NULL;

	notice(dispatch->events->notices,
	       "/proc/%u/maps%s may not be read, so code that is already loaded there is [unknown] "
	       "and has no callers: %s",
	       first_hidden, others ?: "", privilege_fix(NEEDS_SYS_PTRACE));
}

static void synthesize_missed_exits(struct dispatch *dispatch)
{
	autovec thread_list known = {0};

	thread_table_list(dispatch->events->tasks, &known);
	vec_each(each, &known) {
		struct known_thread *task = *each;
		struct record exit = {.type = RECORD_EXIT, .cpu = -1, task->pid, task->tid};

		if (!proc_thread_has_ended(task->pid, task->tid))
			continue;
		queue_writer_send(dispatch->writer, &exit, sizeof(exit));
		descriptors_close_on_task(dispatch->events, task);
		thread_table_remove(dispatch->events->tasks, task);
	}
}

void dispatch_recover(struct dispatch *dispatch)
{
	struct open_events *events = dispatch->events;
	autovec thread_list tasks = {0};

	notice(events->notices,
	       "the kernel had no room for some records of new tasks and mappings, so /proc was "
	       "read again: samples from just before may lack names");
	dispatch->lost_track = true;
	synthesize_missed_exits(dispatch);

	/* Those found have inherited the events. */
	task_set_rescan(events->task_set, events->tasks, &tasks);
	thread_table_list(events->tasks, &tasks);
	dispatch_describe(dispatch, &tasks);
}

static bool has_task_timers(const struct open_events *events)
{
	vec_each(opened, &events->all)
		if ((*opened)->per_task && (*opened)->event &&
		    (*opened)->event->unit == UNIT_CPU_TIME)
			return true;
	return false;
}

void dispatch_check_short_tasks(struct dispatch *dispatch)
{
	/* Each task leaves half a period unsampled on average, so this is a tenth of the time. */
	if (dispatch->reported_short_tasks || dispatch->exits < 100 ||
	    5 * dispatch->exits < dispatch->timer_samples || !has_task_timers(dispatch->events))
		return;
	dispatch->reported_short_tasks = true;
	notice(dispatch->events->notices,
	       "the target has many short tasks, which are under-counted, since each task's timer "
	       "starts at its birth: raise -F, or use -a, whose timers run on");
}

void dispatch_last_losses(struct dispatch *dispatch)
{
	uint64_t lost = dispatch->events->closed_lost,
		 reported = dispatch->lost + dispatch->lost_twice;

	vec_each(opened, &dispatch->events->all)
		lost += descriptors_read(*opened).lost;
	queue_writer_send_loss(dispatch->writer, LOSS_KERNEL,
			       count_loss(dispatch, lost - MIN(lost, reported)));
}
