/* Getting the streams onto the target's tasks, while those are being born and exiting. */
#pragma once

#include "core/source/live/open_events.h"

/* Finds the scope's tasks, and opens the tracker of their mappings, names, forks and exits. */
must_check struct error *attach_to_tasks(struct open_events *events);

/* Opens every stream on tasks that a scan has found. Those that cannot be had are removed. */
void attach_found(struct open_events *events, thread_list *found);

/*
 * For a task that has lost its events, and those that it has started since. They go into `found`,
 * an empty list. False if the task cannot be had; it is then removed.
 */
bool attach_again(struct open_events *events, struct known_thread *task, thread_list *found);

/* Opens on a new task whatever it may not have inherited. */
void attach_new_task(struct open_events *events, const struct known_thread *parent,
		     struct known_thread *child, uint64_t time);
