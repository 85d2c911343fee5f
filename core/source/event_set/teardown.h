/*
 * The kernel takes some 50 ms to remove each tracepoint or uprobe, one at a time, which for a glob
 * such as ext4:*, or a probe on many CPUs, would keep the user waiting for seconds.
 */
#pragma once

#include "core/source/event_set/event_set.h"

/*
 * Where closing the set's descriptors would be slow, leaves a copy of every perf descriptor with a
 * child process, so that ours close at once. Close the result after them: the child then exits,
 * and waits for the kernel in our place. It is -1 if there is no child.
 */
int event_set_delegate_teardown(const struct event_set *set);
