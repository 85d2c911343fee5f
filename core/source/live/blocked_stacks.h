/*
 * Reads the stacks of blocked threads from /proc and their memory, without stopping them. This
 * covers waits that the kernel did not sample: all of an unprivileged user's, those that began
 * before the run, and most of them when switch samples are thinned.
 */
#pragma once

#include "core/source/live/instant_reads.h"
#include "core/source/perf_event/decode.h"
#include "core/source/system/blocked_call.h"

#define BLOCKED_BATCH 32

struct blocked_stack {
	uint32_t tid;
	uint64_t blocked_since;
	struct blocked_call call; /* all zero if unreadable */
	size_t size;
	struct buffer reading; /* empty if there is none */
};

struct blocked_stacks {
	struct thread_table *tasks;
	struct queue_writer *writer;
	struct notices *notices;
	struct instant_reads *reads;
	id_list events; /* the numbers of the events that need the stacks */

	bool has_lost_threads; /* some thread's state is unknown */
	uint64_t gap_until;    /* switch records are incomplete until then */
	uint64_t next_recovery;
	bool reported_denial;

	id_list pending; /* threads that may be in a wait with no stack */
	struct blocked_stack batch[BLOCKED_BATCH];
	size_t batch_count;
	uint8_t *bytes; /* room for each of the batch's stacks */
};

void blocked_stacks_add_event(struct blocked_stacks *stacks, uint32_t event);
void blocked_stacks_free(struct blocked_stacks *stacks);

/*
 * Resets each thread's state from /proc, by sending a switch in, and then a switch out if the
 * thread is blocked. Call it at the start.
 */
void blocked_stacks_rescan(struct blocked_stacks *stacks, const struct task_set *task_set);

/* Tells the analyser that the thread's state is unknown from the last record on. */
void blocked_stacks_lose_thread(struct blocked_stacks *stacks, struct known_thread *task);

/* Call it after a fork's record is sent: the new thread's switches may be lost too. */
void blocked_stacks_forked(struct blocked_stacks *stacks, const struct known_thread *parent,
			   uint32_t tid);

/* Loses every thread, since any of them may have switched on a CPU whose ring was full. */
void blocked_stacks_lose_all(struct blocked_stacks *stacks, uint64_t until);

/* Once the gap has ended, resets the state of the threads that have not switched since. */
void blocked_stacks_recover(struct blocked_stacks *stacks, const struct task_set *task_set);

/* Call it when the kernel has taken the stack of a thread that is about to leave the CPU. */
void blocked_stacks_sampled(struct blocked_stacks *stacks, struct known_thread *task,
			    const struct kernel_sample *sample);

void blocked_stacks_switched(struct blocked_stacks *stacks, struct known_thread *task,
			     const struct record_switch *record);

/* For processes that have just got a plan: a wait that began earlier has no script frames. */
void blocked_stacks_read_again(struct blocked_stacks *stacks, const struct map *pids);

/* Reads a batch of stacks, or returns false if there is none. Drain the rings before sending. */
bool blocked_stacks_read(struct blocked_stacks *stacks, uint64_t now);

/* Sends the batch, except for threads that have run since their stack was read. */
void blocked_stacks_send(struct blocked_stacks *stacks);
