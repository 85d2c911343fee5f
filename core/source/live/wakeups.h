/*
 * Selects the samples of the wakers' event. sched_waking fires in the waker, which may be any task
 * or an interrupt, and other tasks should not pay for stack copies. So the event has these parts:
 *
 * - on the target's threads, with stacks;
 * - on the whole machine, with the kernel's stack alone;
 * - on the whole machine, with stacks, for the threads that waking_filter.h lets through;
 * - or, in a pid namespace, sched_switch on the target, to pair each thread's two ids.
 */
#pragma once

#include "core/source/live/task_follow.h"
#include "core/source/perf_event/decode.h"

struct wakeups {
	/* Wakers that are not of the target, and that the analyser has been told of. */
	struct map outside_threads; /* by tid: the pid */
	struct map outside_processes;

	bool is_in_namespace;
	struct map own_tids; /* by the id that tracepoints show */
};

/* The thread of the target that the sample wakes; NULL if there is none, or it is a duplicate. */
struct known_thread *wakeups_accept(struct wakeups *wakeups, struct task_follow *follow,
				    const struct open_event *opened,
				    const struct kernel_sample *sample);

/* No record tells when an outside waker changes or exits, so call this every few seconds. */
void wakeups_forget_outsiders(struct wakeups *wakeups, struct task_follow *follow);

void wakeups_free(struct wakeups *wakeups);
