#include "core/pipeline/dump_threads.h"

#include "core/base/privilege.h"
#include "core/base/remote_memory.h"
#include "core/source/system/blocked_call.h"
#include "core/source/target/task_set.h"

static enum dump_state state_of(const struct proc_thread *thread)
{
	if (thread->dead)
		return DUMP_ZOMBIE;
	if (thread->state == 'T' || thread->state == 't')
		return DUMP_STOPPED;
	if (thread->state == 'D')
		return DUMP_UNINTERRUPTIBLE;
	return thread->state == 'R' ? DUMP_RUNNABLE : DUMP_BLOCKED;
}

static void add_threads(struct thread_dump *dump, uint32_t pid, const id_list *tids)
{
	struct proc_thread leader = {0}, thread;

	proc_read_thread(pid, pid, &leader);
	vec_each(tid, tids)
		if (proc_read_thread(pid, *tid, &thread))
			thread_dump_add(dump,
					&(struct dumped_thread){pid, *tid, thread.comm, leader.comm,
								state_of(&thread)});
}

/* Adds, as keys, the processes whose threads are all wanted. It omits unnamed zombies. */
static void find_processes(struct task_set *task_set, struct map *pids)
{
	cleanup(thread_table_free) struct thread_table tasks = {0};
	autovec thread_list found = {0};

	if (task_set->cgroup) {
		cgroup_add_members(task_set->cgroup, pids);
		return;
	}
	vec_each(pid, &task_set->pids)
		map_put(pids, *pid, true);
	task_set_scan(task_set, &tasks, &found);
	vec_each(tid, &task_set->tids) {
		struct known_thread *single = thread_table_find(&tasks, *tid);

		if (single)
			single->sampled = false;
	}
	vec_each(task, &found)
		if ((*task)->sampled)
			map_put(pids, (*task)->pid, true);
}

static bool is_zombie_child(uint32_t pid, const struct map *parents)
{
	struct proc_thread leader;

	return proc_read_thread(pid, pid, &leader) && leader.dead &&
	       map_get(parents, leader.parent_pid);
}

struct error *dump_list_threads(const struct target *target, struct thread_dump *dump)
{
	cleanup(task_set_free) struct task_set task_set = {0};
	cleanup(map_free) struct map wanted = {0};
	autovec id_list pids = {0};
	autovec id_list tids = {0};

	TRY(task_set_init(target, true, NULL, &task_set));
	find_processes(&task_set, &wanted);
	proc_list_processes(&pids);
	vec_each(pid, &pids) {
		if (*pid == (uint32_t)getpid() ||
		    !(map_get(&wanted, *pid) ||
		      (task_set.descendants && is_zombie_child(*pid, &wanted))))
			continue;
		tids.count = 0;
		proc_list_threads(*pid, &tids);
		add_threads(dump, *pid, &tids);
	}
	vec_each(tid, &task_set.tids) {
		int64_t pid = proc_process_of(*tid);

		if (pid > 0)
			add_threads(dump, (uint32_t)pid, &(id_list){tid, 1});
	}
	return NULL;
}

/* Sets `is_denied`, and returns whether the thread is blocked with no user stack. */
static bool probe_stack(struct dumped_thread *thread)
{
	struct blocked_call call;
	uint8_t byte;
	bool is_blocked = blocked_call_read(thread->pid, thread->tid, &call);

	if (is_blocked && !call.sp)
		return true;
	thread->is_denied = (!is_blocked || remote_read(thread->tid, call.sp, &byte, 1) < 0) &&
			    remote_read_is_denied(errno);
	return false;
}

static enum dump_obstacle find_obstacle(struct dumped_thread *thread)
{
	if (thread->state == DUMP_EXITED)
		return OBSTACLE_EXITED;
	if (thread->state == DUMP_ZOMBIE)
		return OBSTACLE_ZOMBIE;
	if (probe_stack(thread))
		return OBSTACLE_KERNEL_THREAD;
	if (thread->state == DUMP_RUNNABLE && thread->has_run && !has_capability(NEEDS_PERFMON))
		return OBSTACLE_IN_KERNEL;
	if (thread->is_denied)
		return OBSTACLE_DENIED;
	return thread->state == DUMP_RUNNABLE ? OBSTACLE_NO_CPU : OBSTACLE_NOT_READ;
}

bool dump_diagnose(struct dumped_thread *thread)
{
	struct proc_thread now;

	if (thread->stack.frames.count) {
		if (stack_is_cut(thread->stack.status))
			probe_stack(thread);
		return !thread->stack.may_improve || (thread->is_denied && !thread->has_run);
	}
	if (proc_read_thread(thread->pid, thread->tid, &now))
		thread->state = state_of(&now);
	else if (proc_thread_has_ended(thread->pid, thread->tid))
		thread->state = DUMP_EXITED;
	thread->obstacle = find_obstacle(thread);
	return thread->state != DUMP_RUNNABLE && thread->obstacle != OBSTACLE_NOT_READ;
}
