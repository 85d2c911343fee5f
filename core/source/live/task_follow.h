/* Keeps the table of the target's threads up to date, from the kernel's records and from /proc. */
#pragma once

#include "core/source/live/blocked_stacks.h"
#include "core/source/live/open_events.h"

struct task_follow {
	struct open_events *events;
	struct queue_writer *writer;
	struct blocked_stacks *blocked;
	bool may_have_lost_forks; /* a ring of task records has overflowed */
	bool lost_to_set_id; /* the last task executed a set-ID program, and cannot be sampled */

	/* Since the start. */
	uint64_t exits, timer_samples; /* the samples are only those of per-task timers */
	bool has_short_tasks;
};

static inline bool follows_all(const struct task_follow *follow)
{
	return follow->events->task_set->kind == TASKS_MACHINE;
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

/* After a full ring has lost task records: rebuilds them from /proc. */
void follow_recover(struct task_follow *follow);

/* Reports, once, that tasks start and end too fast for their timers. */
void follow_check_short_tasks(struct task_follow *follow);
