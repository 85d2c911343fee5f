/* What the off-CPU stage asks of the wakers' stage, which is `analysis->wakers`. */
#pragma once

#include "core/pipeline/stages/stage.h"
#include "core/pipeline/waits/waker_history.h"

/* A wait that ends at the current record. */
struct ended_wait {
	uint64_t from;
	bool is_for_lock;
	uint64_t lock; /* identifies it among all processes' locks; 0 if it is not known */
};

/*
 * Divides the wait among the threads that caused it: the waker, except for the time in which the
 * waker itself waited for the lock. Empty if no waker was seen. Valid until the task's next switch.
 */
const waker_spans *wakers_divide(struct stage *stage, struct task *task,
				 const struct ended_wait *wait);
