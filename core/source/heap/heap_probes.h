/*
 * The thread that keeps probes in the allocators of the target's processes. Reading a new file, and
 * placing or removing probes, take milliseconds that the sampler does not have.
 */
#pragma once

#include "core/base/thread.h"
#include "core/base/wakeup.h"
#include "core/source/heap/probed_processes.h"

struct heap_probes {
	struct probed_processes processes; /* the thread's, while it runs */
	struct map first;		   /* likewise: the pids, as keys, that it begins with */
	struct thread thread;
	struct wakeup has_work;

	pthread_mutex_t lock;	      /* guards the rest */
	struct map changed;	      /* pids, as keys */
	struct map main_exits, execs; /* from a pid to the time */
	bool quit;
};

/* `processes` must be set. */
must_check struct error *heap_probes_start(struct heap_probes *probes);

/* The process is new, or has mapped another file. */
void heap_probes_post_change(struct heap_probes *probes, uint32_t pid);
void heap_probes_post_main_exit(struct heap_probes *probes, uint32_t pid, uint64_t time);
void heap_probes_post_exec(struct heap_probes *probes, uint32_t pid, uint64_t time);

/* Ends the thread, if it runs. The probes stay. */
void heap_probes_stop(struct heap_probes *probes);
