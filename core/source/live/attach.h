/* Opens events on the target's tasks, which may be starting and exiting meanwhile. */
#pragma once

#include "core/source/live/open_events.h"

/* Finds the target's tasks, and opens the tracker of their mappings, names, forks and exits. */
must_check struct error *attach_to_tasks(struct open_events *events);

/* Opens every event on the tasks that a scan found. Those that fail are removed from the list. */
void attach_found(struct open_events *events, thread_list *found);

/*
 * Reopens the events on a task that lost them, and on those that it has started since. They are
 * appended to the empty list `found`. On failure, removes the task and returns false.
 */
bool attach_after_set_id(struct open_events *events, struct known_thread *task, thread_list *found);

/* Opens on a new task whatever it may not have inherited. */
void attach_new_task(struct open_events *events, const struct known_thread *parent,
		     struct known_thread *child, uint64_t time);
