/* One stack for each of a list of threads, chosen from the samples of a brief wall session. */
#pragma once

#include "core/base/map.h"
#include "core/base/string_pool.h"
#include "core/model/wait.h"
#include "core/profile/query/query.h"
#include "core/profile/store/profile.h"

enum dump_state {
	DUMP_RUNNING,
	DUMP_RUNNABLE,
	DUMP_UNINTERRUPTIBLE,
	DUMP_STOPPED,
	DUMP_BLOCKED,
	DUMP_ZOMBIE,
	DUMP_EXITED,
};

/* Why a thread has no stack. */
enum dump_obstacle {
	OBSTACLE_NONE,
	OBSTACLE_NO_CPU,
	OBSTACLE_IN_KERNEL, /* or else waiting for a CPU: without privilege they look the same */
	OBSTACLE_DENIED,
	OBSTACLE_NOT_READ,
	OBSTACLE_KERNEL_THREAD,
	OBSTACLE_ZOMBIE,
	OBSTACLE_EXITED,
};

struct dump_frame {
	const char *name, *library;
	const char *file; /* or NULL */
	uint32_t line;
	enum code_kind kind;
	bool inlined;
};

struct dump_stack {
	VEC(struct dump_frame) frames; /* innermost first */
	enum stack_status status;
	enum script_status script;
	enum wait_reason reason; /* REASON_COUNT if there is none */
	const char *lock;	 /* or NULL */
	bool is_provisional;	 /* some names or lines are still to come */
	bool may_improve;	 /* a later sample may have frames that this one lacks */
};

struct dumped_thread {
	uint32_t pid, tid;
	const char *name, *process;
	enum dump_state state;
	enum dump_obstacle obstacle;
	struct dump_stack stack;
	bool has_run;	/* or seemed to: a thread that was runnable at the start counts */
	bool is_denied; /* its memory may not be read; known only if its stack is missing or cut */
	bool is_left_out; /* by the query's filters */

	uint32_t lock_holder; /* a thread, or 0 if unknown */
	bool is_deadlocked;   /* it is in a cycle of threads that hold each other's locks */
};

/* A zeroed struct is empty. Its text is safe for a terminal. */
struct thread_dump {
	VEC(struct dumped_thread) threads;
	struct map positions; /* by tid, plus one */
	struct string_pool strings;
};

void thread_dump_free(struct thread_dump *dump);

/* Does nothing if the thread is listed already. */
void thread_dump_add(struct thread_dump *dump, const struct dumped_thread *thread);

/* NULL if it is not listed. */
struct dumped_thread *thread_dump_find(const struct thread_dump *dump, uint32_t tid);

/*
 * Replaces each listed thread's stack, and its state if it has one, with the best so far: the
 * earliest of its most complete samples, in the state that it was mostly in. The query's filters
 * judge that stack, and play no part in choosing it.
 */
void thread_dump_choose(struct thread_dump *dump, struct profile *profile,
			const struct query *query);
