/*
 * Avoids a slow exit. The kernel takes about 50 ms to remove each tracepoint or uprobe, one at a
 * time, which adds up to seconds for a glob such as ext4:* or a probe on many CPUs.
 */
#pragma once

#include "core/source/event_set/event_set.h"

/*
 * If closing would be slow, forks a child that holds a copy of every perf descriptor, so that ours
 * close at once. Close the result after them: the child then exits, and does the slow closes.
 * Returns -1 if there is no child. `set` may be NULL. `links` is how many BPF links have probes.
 */
int event_set_delegate_teardown(const struct event_set *set, size_t links);
