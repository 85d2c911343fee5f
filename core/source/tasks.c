#include "core/source/tasks.h"

struct task *tasks_add(struct tasks *tasks, uint32_t pid, uint32_t tid, bool sampled)
{
	struct task *task = tasks_find(tasks, tid);

	if (task)
		return task;
	task = xnew(struct task);
	*task = (struct task){.pid = pid, .tid = tid, .sampled = sampled};
	map_put_pointer(&tasks->by_tid, tid, task);
	tasks->sampled += sampled;
	return task;
}

void tasks_remove(struct tasks *tasks, struct task *task)
{
	map_remove(&tasks->by_tid, task->tid);
	tasks->sampled -= task->sampled;
	map_free(&task->claims);
	free(task);
}

void tasks_list(const struct tasks *tasks, task_list *list)
{
	map_each(slot, &tasks->by_tid)
		vec_push(list, slot->pointer);
}

struct task *tasks_exec(struct tasks *tasks, uint32_t pid)
{
	autovec task_list list = {0};
	struct task *leader = tasks_find(tasks, pid);
	bool sampled = false;

	if (leader)
		return leader;
	tasks_list(tasks, &list);
	vec_each(task, &list) {
		if ((*task)->pid == pid) {
			sampled |= (*task)->sampled;
			tasks_remove(tasks, *task);
		}
	}
	return tasks_add(tasks, pid, pid, sampled);
}

void tasks_free(struct tasks *tasks)
{
	autovec task_list list = {0};

	tasks_list(tasks, &list);
	vec_each(task, &list)
		tasks_remove(tasks, *task);
	map_free(&tasks->by_tid);
}
