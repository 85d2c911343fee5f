#include "core/pipeline/dump_holders.h"

#include <linux/futex.h>

#include "core/base/remote_memory.h"
#include "core/pipeline/waits/wait_classifier.h"
#include "core/source/system/blocked_call.h"
#include "core/source/system/procfs.h"

/* pthread_mutex_lock is at most this many frames from the system call, with inlined ones. */
#define LOCK_FRAMES_MAX 5

/* How pthread_mutex_t starts. */
struct glibc_mutex {
	uint32_t word, count, owner;
};

/* Not pthread_mutex_timedlock, whose wait ends by itself. */
static bool is_in_mutex_lock(const struct dumped_thread *thread)
{
	for (size_t i = 0; i < MIN(thread->stack.frames.count, LOCK_FRAMES_MAX); i++)
		if (strstr(thread->stack.frames.items[i].name, "pthread_mutex_lock"))
			return true;
	return false;
}

/* The address that the thread is blocked on as glibc's mutexes block, or 0. */
static uint64_t awaited_mutex(const struct dumped_thread *thread)
{
	struct blocked_call call;

	if (!blocked_call_read(thread->pid, thread->tid, &call) || call.reason != REASON_FUTEX ||
	    ((uint32_t)call.arguments[1] & (uint32_t)FUTEX_CMD_MASK) != FUTEX_WAIT ||
	    (uint32_t)call.arguments[2] != CONTENDED_MUTEX)
		return 0;
	return call.arguments[0];
}

/* A mutex has its owner's id in that thread's own pid namespace. */
static void map_own_tids(const struct thread_dump *dump, uint32_t pid, struct map *tids)
{
	if (map_get(tids, pair_key(pid, 0)))
		return;
	map_put(tids, pair_key(pid, 0), true);

	bool is_nested = proc_own_tid(pid) != pid;

	vec_each(thread, &dump->threads)
		if (thread->pid == pid)
			map_put(tids,
				pair_key(pid, is_nested ? proc_own_tid(thread->tid) : thread->tid),
				thread->tid);
}

/* 0 if it has none. */
static uint32_t read_owner(const struct mutex_waiter *waiter)
{
	struct glibc_mutex mutex;
	ssize_t size = remote_read(waiter->thread->tid, waiter->mutex, &mutex, sizeof(mutex));

	return size == sizeof(mutex) && mutex.word ? mutex.owner : 0;
}

static bool is_in_cycle(const struct thread_dump *dump, const struct dumped_thread *start,
			size_t waiter_count)
{
	const struct dumped_thread *thread = start;

	for (size_t step = 0; step < waiter_count && thread; step++)
		if ((thread = thread_dump_find(dump, thread->lock_holder)) == start)
			return true;
	return false;
}

void dump_find_waiters(struct thread_dump *dump, mutex_waiters *waiters)
{
	vec_each(thread, &dump->threads) {
		struct mutex_waiter waiter = {thread};

		if (thread->state != DUMP_BLOCKED || !(waiter.mutex = awaited_mutex(thread)))
			continue;
		waiter.switches = proc_count_switches(thread->pid, thread->tid);
		waiter.owner = read_owner(&waiter);
		if (waiter.owner)
			vec_push(waiters, waiter);
	}
}

static bool is_unchanged(const struct mutex_waiter *waiter)
{
	const struct dumped_thread *thread = waiter->thread;

	return read_owner(waiter) == waiter->owner && awaited_mutex(thread) == waiter->mutex &&
	       proc_count_switches(thread->pid, thread->tid) == waiter->switches;
}

void dump_confirm_holders(struct thread_dump *dump, const mutex_waiters *waiters)
{
	cleanup(map_free) struct map tids = {0};

	vec_each(waiter, waiters) {
		struct dumped_thread *thread = waiter->thread;

		if (!is_in_mutex_lock(thread) || !is_unchanged(waiter))
			continue;
		map_own_tids(dump, thread->pid, &tids);
		thread->lock_holder =
			(uint32_t)map_get(&tids, pair_key(thread->pid, waiter->owner));
	}
	vec_each(waiter, waiters)
		waiter->thread->is_deadlocked = is_in_cycle(dump, waiter->thread, waiters->count);
}
