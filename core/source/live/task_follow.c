#include "core/source/live/task_follow.h"

#include "core/base/privilege.h"
#include "core/source/live/attach.h"
#include "core/source/live/descriptors.h"
#include "core/source/perf_event/decode.h"

static void send_mapping(void *writer, const struct mapping_info *mapping)
{
	struct record head = {.type = RECORD_MMAP, .cpu = -1, mapping->pid, mapping->tid};
	size_t size = strlen(mapping->path) + 1;
	union side_record record;

	record.mmap = (struct record_mmap){.head = head, .mapping = *mapping};
	record.mmap.mapping.path = NULL;
	memcpy(record.room + offsetof(struct record_mmap, path), mapping->path, size);
	queue_writer_send(writer, &record.head, sizeof(record.mmap) + size);
}

void follow_send_mappings(struct task_follow *follow, uint32_t pid)
{
	proc_each_mapping(pid, send_mapping, follow->writer);
}

/* Sends the records that the kernel would have written: threads, then mappings. */
static enum maps_result describe_process(uint32_t pid, struct queue_writer *writer)
{
	autovec id_list tids = {0};
	bool leader_dead = false;

	proc_list_threads(pid, &tids);
	vec_each(tid, &tids) {
		struct record_comm record = {{.type = RECORD_COMM, .cpu = -1, pid, *tid}};
		struct proc_thread thread;

		if (!proc_read_thread(pid, *tid, &thread) || (thread.dead && *tid != pid))
			continue;
		leader_dead |= thread.dead;
		memcpy(record.comm, thread.comm, COMM_SIZE);
		queue_writer_send(writer, &record.head, sizeof(record));
	}

	enum maps_result result = proc_each_mapping(pid, send_mapping, writer);

	if (leader_dead)
		queue_writer_send(writer, &(struct record){RECORD_EXIT, .cpu = -1, pid, pid},
				  sizeof(struct record));
	return result;
}

struct known_thread *follow_missed_thread(struct task_follow *follow,
					  const struct open_event *opened,
					  const struct record *head)
{
	const struct task_set *task_set = follow->events->task_set;

	if (!follow->may_have_lost_forks || !(opened->per_task || opened->is_filtered) ||
	    !task_set->descendants || task_set->tids.count ||
	    follow_has_just_exited(follow, head->tid))
		return NULL;
	describe_process(head->pid, follow->writer);
	return thread_table_add(follow->events->tasks, head->pid, head->tid, true);
}

bool follow_fork(struct task_follow *follow, const struct known_thread *parent,
		 const struct record_fork *fork)
{
	struct open_events *events = follow->events;
	uint32_t pid = fork->head.pid;
	bool sampled = !parent || follows_all(follow) ||
		       task_set_samples_child(events->task_set, parent, pid);

	if (!pid || (!sampled && pid != parent->pid))
		return false;

	struct known_thread *child = thread_table_add(events->tasks, pid, fork->head.tid, sampled);

	follow->timers.new_tasks += sampled;
	if (parent)
		attach_new_task(events, parent, child, fork->head.time);
	return true;
}

struct known_thread *follow_exec(struct task_follow *follow, const struct open_event *opened,
				 uint32_t pid)
{
	struct thread_table *tasks = follow->events->tasks;
	struct known_thread *task = thread_table_exec(tasks, pid);

	if (task->sampled || (opened->per_task && follow->events->task_set->tids.count))
		return task;
	thread_table_remove(tasks, task);
	return follows_all(follow) && pid ? thread_table_add(tasks, pid, pid, true) : NULL;
}

/*
 * When a task executes a set-ID or unreadable program, the kernel removes its events and writes an
 * exit record, though it keeps running. Returns true if it is still sampled. If not, it may have
 * been removed from the thread table.
 */
static bool follow_set_id(struct task_follow *follow, struct known_thread *task)
{
	struct open_events *events = follow->events;
	autovec thread_list found = {0};
	uint32_t pid = task->pid, tid = task->tid;

	task->is_in_exec = false;
	if (events->machine_wide)
		return !proc_thread_has_ended(pid, tid);
	if (!attach_after_set_id(events, task, &found)) {
		follow->lost_to_set_id |= !events->tasks->sampled;
		if (!has_capability(NEEDS_PERFMON) && !has_capability(NEEDS_SYS_PTRACE))
			notice_warning(events->notices, "set-id-needs-root",
				       privilege_fix(NEEDS_SYS_PTRACE));
		else if (proc_thread_has_ended(pid, tid))
			notice_warning(events->notices, "set-id-ended");
		else
			notice_warning(events->notices, "set-id-not-sampled");
		return false;
	}
	notice_warning(events->notices, "set-id-start-missed");
	follow_describe(follow, &found);
	if (follow->blocked->events.count)
		blocked_stacks_rescan(follow->blocked, events->task_set);
	return true;
}

bool follow_exit(struct task_follow *follow, uint32_t tid)
{
	struct open_events *events = follow->events;
	struct known_thread *task = thread_table_find(events->tasks, tid);

	if (!task)
		return true;
	descriptors_close_on_task(events, task);
	if (task->is_in_exec && follow_set_id(follow, task))
		return false;
	task = thread_table_find(events->tasks, tid);
	if (!task)
		return true;

	struct known_thread *parent = thread_table_find(events->tasks, task->started_by);

	if (parent && parent->sampled)
		task_timers_child_ended(events, parent);
	if (task->sampled)
		map_put(&follow->exited[0], tid, true);
	thread_table_remove(events->tasks, task);
	return true;
}

void follow_describe(struct task_follow *follow, const thread_list *tasks)
{
	cleanup(map_free) struct map described = {0};
	uint32_t hidden = 0, first_hidden = 0;

	vec_each(task, tasks) {
		uint32_t pid = (*task)->pid;

		if (!map_get(&described, pid) &&
		    describe_process(pid, follow->writer) == MAPS_HIDDEN && !hidden++)
			first_hidden = pid;
		map_put(&described, pid, true);
	}
	if (hidden > 1)
		notice_warning(follow->events->notices, "many-maps-unreadable", first_hidden,
			       hidden - 1, privilege_fix(NEEDS_SYS_PTRACE));
	else if (hidden)
		notice_warning(follow->events->notices, "maps-unreadable", first_hidden,
			       privilege_fix(NEEDS_SYS_PTRACE));
}

static void synthesize_missed_exits(struct task_follow *follow)
{
	autovec thread_list known = {0};

	thread_table_list(follow->events->tasks, &known);
	vec_each(each, &known) {
		struct known_thread *task = *each;
		struct record exit = {.type = RECORD_EXIT, .cpu = -1, task->pid, task->tid};

		if (!proc_thread_has_ended(task->pid, task->tid))
			continue;
		queue_writer_send(follow->writer, &exit, sizeof(exit));
		descriptors_close_on_task(follow->events, task);
		thread_table_remove(follow->events->tasks, task);
	}
}

void follow_recover(struct task_follow *follow)
{
	struct open_events *events = follow->events;
	autovec thread_list tasks = {0};

	notice_warning(events->notices, "task-records-lost");
	follow->may_have_lost_forks = true;
	synthesize_missed_exits(follow);

	/* The tasks that this finds have inherited the events. */
	task_set_rescan(events->task_set, events->tasks, &tasks);
	thread_table_list(events->tasks, &tasks);
	follow_describe(follow, &tasks);
}

void follow_forget_exits(struct task_follow *follow)
{
	map_free(&follow->exited[1]);
	follow->exited[1] = follow->exited[0];
	follow->exited[0] = (struct map){0};
}

void task_follow_free(struct task_follow *follow)
{
	map_free(&follow->exited[0]);
	map_free(&follow->exited[1]);
}
