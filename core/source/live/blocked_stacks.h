/*
 * Stacks of blocked threads, for waits of which the kernel took no sample: it takes none for an
 * unprivileged user, none of a thread that blocked before we came, and few in a storm of switches.
 * They are read from /proc and the thread's memory, without stopping it.
 */
#pragma once

#include "core/source/live/queue_writer.h"
#include "core/source/live/task_set.h"

#define BLOCKED_BATCH 32

struct blocked_stack {
	uint32_t tid;
	uint64_t blocked_since;
	uint64_t sp, pc; /* 0 if they could not be had */
	size_t size;
};

struct blocked_stacks {
	struct thread_table *tasks;
	struct queue_writer *writer;
	struct notices *notices;
	id_list events; /* those that want the stacks */

	bool needs_rescan; /* switches may have been lost */
	bool reported_denial;

	id_list blocked; /* threads that may be in a wait with no stack */
	struct blocked_stack batch[BLOCKED_BATCH];
	size_t batch_count;
	uint8_t *bytes; /* room for each of the batch's stacks */
};

void blocked_stacks_add_event(struct blocked_stacks *waits, uint32_t event);
void blocked_stacks_free(struct blocked_stacks *waits);

/*
 * Starts each thread afresh from its state in /proc: a switch in ends whatever it was thought to be
 * doing, and a switch out follows if it is blocked. For the start, and after switches were lost.
 */
void blocked_stacks_rescan(struct blocked_stacks *waits, const struct task_set *task_set);

void blocked_stacks_switched(struct blocked_stacks *waits, struct known_thread *task,
			     const struct record_switch *record);

/* Reads a batch of stacks; false if there is none to read. Drain the rings, then send it. */
bool blocked_stacks_read(struct blocked_stacks *waits, uint64_t now);

/* Sends the stacks of the threads that the rings show not to have run since. */
void blocked_stacks_send(struct blocked_stacks *waits);
