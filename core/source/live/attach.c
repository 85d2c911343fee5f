#include "core/source/live/attach.h"

#include "core/base/clock.h"
#include "core/source/live/descriptors.h"

/* After this many scans of /proc, any task that is still unknown will have a fork record. */
#define SCANS_MAX 4

/* A child inherits events early in a fork. Its fork record is written up to this much later. */
#define LONGEST_FORK (50 * MILLISECOND)

/* Stop reopening events after this long if tasks keep forking before they are attached. */
#define LONGEST_FORK_RACE SECOND

/* On failure, removes the task. A task that has exited is not an error. */
static struct error *attach_task(struct open_events *events, struct known_thread *task)
{
	vec_each(opened, &events->all) {
		int code = descriptors_open_on_task(events, *opened, task, ANY_CPU);

		if (!code)
			continue;

		struct error *error =
			code == ESRCH ? NULL
				      : descriptors_explain(events, *opened, (int)task->tid, code);

		if (is_refusal(code))
			map_put(&events->task_set->refused, task->pid, true);
		thread_table_remove(events->tasks, task);
		return error;
	}
	return NULL;
}

void attach_found(struct open_events *events, thread_list *found)
{
	size_t kept = 0;

	vec_each(task, found) {
		uint32_t tid = (*task)->tid;
		struct error *error = attach_task(events, *task);

		if (thread_table_find(events->tasks, tid)) {
			cpu_clock_add_task(&events->clock, *task, descriptors_spare(events));
			found->items[kept++] = *task;
		}
		if (error && is_refusal(error->code))
			error_destroy(error);
		else
			notice_from_error(events->notices, "new-process-left-out", error);
	}
	found->count = kept;
}

bool attach_after_set_id(struct open_events *events, struct known_thread *task, thread_list *found)
{
	uint32_t pid = task->pid;

	vec_push(found, task);
	attach_found(events, found);

	/* A later scan may find it running an ordinary program. */
	map_remove(&events->task_set->refused, pid);
	if (!found->count)
		return false;

	autovec thread_list children = {0};

	task_set_rescan(events->task_set, events->tasks, &children);
	attach_found(events, &children);
	vec_each(child, &children)
		vec_push(found, *child);
	return true;
}

/* Permission errors are not fatal here. One is kept in `refusal`, preferably a named task's. */
static struct error *attach_all(struct open_events *events, const thread_list *found,
				struct error **refusal)
{
	vec_each(task, found) {
		bool named = task_set_is_named(events->task_set, *task);
		struct error *error = attach_task(events, *task);

		if (error && !is_refusal(error->code))
			return error;
		*refusal = named ? error_first(error, *refusal) : error_first(*refusal, error);
	}
	return NULL;
}

/* `found` is the first scan. Later scans find tasks forked before their parent was attached. */
static struct error *attach_and_rescan(struct open_events *events, thread_list *found)
{
	struct error *error = NULL, *refusal = NULL;

	for (int scan = 1; found->count && !error; scan++) {
		error = attach_all(events, found, &refusal);
		found->count = 0;
		if (scan < SCANS_MAX && events->task_set->kind != TASKS_COMMAND)
			task_set_scan(events->task_set, events->tasks, found);
	}
	if (error || !events->tasks->sampled)
		return error_first(error, refusal);
	if (refusal)
		notice_warning(events->notices, "some-processes-refused",
			       events->task_set->refused.count, refusal->message);
	error_destroy(refusal);
	return NULL;
}

/* With the filter, timers are per-CPU: they miss no short task, and add nothing to a switch. */
static void filter_timers(struct open_events *events, const thread_list *found)
{
	const struct task_set *task_set = events->task_set;
	struct task_filter *filter =
		task_filter_create(task_set_has_only_threads(task_set) ? FOLLOW_NONE
				   : task_set->descendants	       ? FOLLOW_ALL
								       : FOLLOW_THREADS);
	uint32_t checked = 0;

	vec_each(task, found) {
		if (filter && (*task)->pid != checked &&
		    !task_filter_can_identify(filter, (*task)->pid))
			task_filter_destroy(take(filter));
		checked = (*task)->pid;
		task_filter_set(filter, (*task)->tid, (*task)->sampled);
	}
	events->tasks->filter = filter;
}

struct error *attach_to_tasks(struct open_events *events)
{
	const struct task_set *task_set = events->task_set;
	autovec thread_list found = {0};

	events->machine_wide = task_set->kind == TASKS_MACHINE;
	if (task_set->kind == TASKS_COMMAND)
		vec_push(&found, thread_table_add(events->tasks, task_set->pids.items[0],
						  task_set->pids.items[0], true));
	else if (!events->machine_wide)
		task_set_scan(events->task_set, events->tasks, &found);
	if (!events->machine_wide && events->features.may_watch_machine)
		filter_timers(events, &found);
	if (found.count > 1 && events->features.may_watch_machine &&
	    descriptors_wanted(events) > descriptors_limit()) {
		notice_warning(events->notices, "too-few-descriptors", found.count,
			       descriptors_limit());
		events->machine_wide = true;
	}

	struct open_event *tracker =
		open_event_create(events, RING_TASKS, NULL, attr_of_tracker(&events->features));

	tracker->enabled = task_set->kind != TASKS_COMMAND;
	if (events->machine_wide) {
		TRY(open_events_install(events, tracker));
		task_set_scan(events->task_set, events->tasks, &found);
		return NULL;
	}
	vec_push(&events->all, tracker);
	TRY(attach_and_rescan(events, &found));
	tracker->opened_at = clock_now();
	return NULL;
}

void attach_new_task(struct open_events *events, const struct known_thread *parent,
		     struct known_thread *child, uint64_t time)
{
	bool raced = parent->attached_at && time < parent->attached_at + LONGEST_FORK;

	cpu_clock_forget_task(&events->clock, child->tid);
	child->started_by = parent->tid;
	child->wakes_reader = parent->wakes_reader;
	child->has_older_events = parent->has_older_events;
	child->attached_at = MAX(child->attached_at, parent->attached_at);
	vec_each(each, &events->all) {
		struct open_event *opened = *each;
		bool missed = raced && time < opened->opened_at + LONGEST_FORK_RACE;
		int code = missed || (opened->part && opened->part->reach == REACH_EACH_TASK)
				   ? descriptors_open_on_task(events, opened, child, ANY_CPU)
				   : 0;

		if (code == EMFILE)
			notice_warning(events->notices, "new-task-no-descriptors", strerror(code));
		else if (code && code != ESRCH)
			notice_warning(events->notices, "new-task-missed", strerror(code));
	}
}
