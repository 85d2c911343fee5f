#include "core/source/target/thread_table.h"

struct known_thread *thread_table_add(struct thread_table *tasks, uint32_t pid, uint32_t tid,
				      bool sampled)
{
	struct known_thread *task = thread_table_find(tasks, tid);

	if (task)
		return task;
	task = xnew(struct known_thread);
	*task = (struct known_thread){.pid = pid, .tid = tid, .sampled = sampled, .own_event = -1};
	map_put_pointer(&tasks->by_tid, tid, task);
	tasks->sampled += sampled;
	task_filter_set(tasks->filter, tid, sampled);
	return task;
}

static void free_thread(struct known_thread *task)
{
	close_descriptor(&task->own_event);
	map_free(&task->newest_ids);
	vec_free(&task->switch_chain);
	free(task);
}

void thread_table_remove(struct thread_table *tasks, struct known_thread *task)
{
	map_remove(&tasks->by_tid, task->tid);
	tasks->sampled -= task->sampled;
	tasks->descriptor_count -= task->own_event >= 0;
	task_filter_set(tasks->filter, task->tid, false);
	free_thread(task);
}

void thread_table_list(const struct thread_table *tasks, thread_list *list)
{
	map_each(slot, &tasks->by_tid)
		vec_push(list, slot->pointer);
}

struct known_thread *thread_table_exec(struct thread_table *tasks, uint32_t pid)
{
	autovec thread_list list = {0};
	struct known_thread *leader = thread_table_find(tasks, pid);
	bool sampled = false;

	if (leader)
		return leader;
	thread_table_list(tasks, &list);
	vec_each(task, &list) {
		if ((*task)->pid == pid) {
			sampled |= (*task)->sampled;
			thread_table_remove(tasks, *task);
		}
	}
	return thread_table_add(tasks, pid, pid, sampled);
}

void thread_table_free(struct thread_table *tasks)
{
	map_each(slot, &tasks->by_tid)
		free_thread(slot->pointer);
	map_free(&tasks->by_tid);
}
