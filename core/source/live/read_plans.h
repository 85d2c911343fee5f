/* Each process's plan for instant reads. The sampler changes them, and reader threads copy them. */
#pragma once

#include <stdatomic.h>

#include "core/base/map.h"
#include "core/base/thread.h"
#include "core/instant/read_plan.h"

struct planned_process {
	struct read_plan plan;
	struct stack_plan stacks;
	bool is_denied; /* its memory may not be read */
	uint64_t since; /* samples from this time on should have a reading; 0 until that is so */
};

struct read_plans {
	pthread_mutex_t lock; /* held to change `by_pid`, and by other threads to read it */
	struct map by_pid;
	_Atomic uint64_t version; /* changes with every plan */
	_Atomic uint64_t epoch;	  /* see struct plan_run */
};

static inline struct planned_process *read_plans_find(const struct read_plans *plans, uint32_t pid)
{
	return map_get_pointer(&plans->by_pid, pid);
}
