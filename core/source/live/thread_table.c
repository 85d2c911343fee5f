#include "core/source/live/thread_table.h"

struct roster_task *roster_add(struct roster *tasks, uint32_t pid, uint32_t tid, bool sampled)
{
	struct roster_task *task = roster_find(tasks, tid);

	if (task)
		return task;
	task = xnew(struct roster_task);
	*task = (struct roster_task){.pid = pid, .tid = tid, .sampled = sampled};
	map_put_pointer(&tasks->by_tid, tid, task);
	tasks->sampled += sampled;
	return task;
}

void roster_remove(struct roster *tasks, struct roster_task *task)
{
	map_remove(&tasks->by_tid, task->tid);
	tasks->sampled -= task->sampled;
	map_free(&task->claims);
	free(task);
}

void roster_list(const struct roster *tasks, task_list *list)
{
	map_each(slot, &tasks->by_tid)
		vec_push(list, slot->pointer);
}

struct roster_task *roster_exec(struct roster *tasks, uint32_t pid)
{
	autovec task_list list = {0};
	struct roster_task *leader = roster_find(tasks, pid);
	bool sampled = false;

	if (leader)
		return leader;
	roster_list(tasks, &list);
	vec_each(task, &list) {
		if ((*task)->pid == pid) {
			sampled |= (*task)->sampled;
			roster_remove(tasks, *task);
		}
	}
	return roster_add(tasks, pid, pid, sampled);
}

void roster_free(struct roster *tasks)
{
	autovec task_list list = {0};

	roster_list(tasks, &list);
	vec_each(task, &list)
		roster_remove(tasks, *task);
	map_free(&tasks->by_tid);
}
