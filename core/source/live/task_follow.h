/* Keeps the table of the target's threads up to date, from the kernel's records and from /proc. */
#pragma once

#include "core/source/live/blocked_stacks.h"
#include "core/source/live/task_timers.h"

struct task_follow {
	struct open_events *events;
	struct queue_writer *writer;
	struct blocked_stacks *blocked;
	bool may_have_lost_forks; /* a ring of task records has overflowed */
	bool lost_to_set_id; /* the last task executed a set-ID program, and cannot be sampled */
	struct task_timers timers;
	struct map exited[2]; /* threads that ended lately, the older in the second */
};

static inline bool follows_all(const struct task_follow *follow)
{
	return follow->events->task_set->kind == TASKS_MACHINE;
}

/* After its exit record a task still frees its memory, and a per-CPU timer samples that. */
static inline bool follow_has_just_exited(const struct task_follow *follow, uint32_t tid)
{
	return map_get(&follow->exited[0], tid) || map_get(&follow->exited[1], tid);
}

/* For a sample of an unknown thread: adds the thread if its fork record may have been lost. */
struct known_thread *follow_missed_thread(struct task_follow *follow,
					  const struct open_event *opened,
					  const struct record *head);

/* False if the new task is not part of the target. `parent` may be NULL. */
bool follow_fork(struct task_follow *follow, const struct known_thread *parent,
		 const struct record_fork *fork);

/* For an exec by an unknown thread, which may have had another id until now. May return NULL. */
struct known_thread *follow_exec(struct task_follow *follow, const struct open_event *opened,
				 uint32_t pid);

/* False if the thread has not really exited, but executed a set-ID program. */
bool follow_exit(struct task_follow *follow, uint32_t tid);

/* Sends the names and mappings of these tasks' processes, read from /proc, as records. */
void follow_describe(struct task_follow *follow, const thread_list *tasks);

/* Likewise the mappings alone, of any process. */
void follow_send_mappings(struct task_follow *follow, uint32_t pid);

/* After a full ring has lost task records: rebuilds them from /proc. */
void follow_recover(struct task_follow *follow);

/* Forgets the threads that had exited by the previous call. */
void follow_forget_exits(struct task_follow *follow);

void task_follow_free(struct task_follow *follow);
