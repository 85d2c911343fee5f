/* Limits a machine-wide sched_waking event to the wake-ups of the target's present threads. */
#pragma once

#include "core/source/target/thread_table.h"

/* A filter cannot be changed, so it misses later threads. Returns 0 or an errno. */
int waking_filter_set(const struct thread_table *tasks, const char *cgroup, int fd);
