/*
 * Finds the holders of the glibc mutexes that a dump's threads are blocked on, and deadlocks. The
 * stacks are not of one instant, so a holder counts only if it is the same before and after
 * sampling, and the waiter has not run in between.
 */
#pragma once

#include "core/profile/query/waits/thread_dump.h"

struct mutex_waiter {
	struct dumped_thread *thread;
	uint64_t mutex, switches;
	uint32_t owner; /* in its own pid namespace */
};

typedef VEC(struct mutex_waiter) mutex_waiters;

/* Call it once the threads are listed. The caller frees `waiters`. */
void dump_find_waiters(struct thread_dump *dump, mutex_waiters *waiters);

/* Sets `lock_holder` and `is_deadlocked`. Call it right after sampling, with the final stacks. */
void dump_confirm_holders(struct thread_dump *dump, const mutex_waiters *waiters);
