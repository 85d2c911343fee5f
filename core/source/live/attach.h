/* Getting the streams onto the target's tasks, while those are being born and exiting. */
#pragma once

#include "core/source/live/open_events.h"

/* Finds the scope's tasks, and opens the tracker of their mappings, names, forks and exits. */
must_check struct error *attach_to_scope(struct streams *streams);

/* Opens every stream on tasks that a scan has found. Those that cannot be had are removed. */
void attach_found(struct streams *streams, task_list *found);

/*
 * For a task that has lost its events, and those that it has started since. They go into `found`,
 * an empty list. False if the task cannot be had; it is then removed.
 */
bool attach_again(struct streams *streams, struct roster_task *task, task_list *found);

/* Opens on a new task whatever it may not have inherited. */
void attach_newborn(struct streams *streams, const struct roster_task *parent,
		    struct roster_task *child, uint64_t time);
