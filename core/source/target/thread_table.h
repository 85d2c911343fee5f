/* The target's running threads, first read from /proc and then updated from their records. */
#pragma once

#include "core/base/map.h"
#include "core/base/vec.h"
#include "core/bpf/task_filter.h"

struct known_thread {
	uint32_t pid, tid;
	bool sampled; /* with -t, the other threads are followed only for the code that they map */
	bool is_in_exec; /* it has called exec, and mapped nothing since */

	/* For task_timers. */
	uint32_t started_by; /* a thread, or 0 if unknown */
	uint32_t ended_children;
	int own_event; /* a descriptor that is closed with the thread, or -1 */

	/* For target_cost. */
	bool has_own_events; /* they were opened on it, and not just inherited */
	uint64_t switch_count, switches_counted_at;

	/* For pinned readers. A child inherits the first two, with the events. */
	bool wakes_reader;
	bool has_older_events; /* as well, which do not wake one */
	uint64_t stale_since;  /* its events are not as they should be; or 0 */

	/* When events were last opened on it, or on the ancestor from which it inherited them. */
	uint64_t attached_at;
	struct map newest_ids; /* see open_events_accept */

	/* For wakeups: the last that was sampled since its last switch. */
	uint32_t woken_by;
	bool has_waker_stack;
	uint64_t woken_at;

	uint64_t blocked_since;	    /* 0 unless it is blocked, and its stack is still wanted */
	uint64_t waiting_since;	    /* 0 unless it is blocked */
	bool has_switch_frames;	    /* the sample of its last switch has script frames */
	bool has_switch_stack;	    /* the kernel took its stack for the switch that comes next */
	VEC(uint64_t) switch_chain; /* the kernel frames of that stack, if it is to be read again */
	bool is_pending;	    /* it is in blocked_stacks.pending */
	bool has_switched;	    /* the analyser follows its state */
	bool has_lost_switches;	    /* the analyser has been told that its state is unknown */
};

typedef VEC(struct known_thread *) thread_list;

/* A zeroed struct is empty. */
struct thread_table {
	struct map by_tid;
	size_t sampled;
	size_t descriptor_count;    /* in `own_event` */
	struct task_filter *filter; /* if not NULL, it is told of each sampled thread */
};

static inline struct known_thread *thread_table_find(const struct thread_table *tasks, uint32_t tid)
{
	return map_get_pointer(&tasks->by_tid, tid);
}

/* A task that is known already stays as it is. */
never_null struct known_thread *thread_table_add(struct thread_table *tasks, uint32_t pid,
						 uint32_t tid, bool sampled);
void thread_table_remove(struct thread_table *tasks, struct known_thread *task);

/* Appends every thread to `list`, so that the caller can change the table while it iterates. */
void thread_table_list(const struct thread_table *tasks, thread_list *list);

/* After an exec only one thread is left, and it has the process's id whatever it had before. */
never_null struct known_thread *thread_table_exec(struct thread_table *tasks, uint32_t pid);

void thread_table_free(struct thread_table *tasks);
