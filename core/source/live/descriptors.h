/* The descriptors of one stream: one for each CPU, or for each task and CPU. */
#pragma once

#include "core/source/live/open_events.h"

#define ANY_CPU (-1)

size_t descriptors_limit(void);

/* How many the target needs, with two generations of each stream. */
size_t descriptors_wanted(const struct open_events *events);

/* Opens the stream wherever it belongs. Tasks that have exited are passed over. */
must_check struct error *descriptors_open(struct open_events *events, struct open_event *opened,
					  int only_cpu);

/* Does nothing where the stream does not belong on the task. Gives 0 or an errno. */
int descriptors_open_on_task(struct open_events *events, struct open_event *opened,
			     struct known_thread *task, int only_cpu);

/* The cause of that errno, and the fix. `pid` is -1 for every task. */
never_null struct error *descriptors_explain(const struct open_events *events,
					     const struct open_event *opened, int pid, int code);

/* An ioctl on each, which reaches the events inherited from it too. */
void descriptors_control(const struct open_event *opened, unsigned long request);

struct event_counts descriptors_read(const struct open_event *opened);

/* Their ids stay known, for the records that are still in the rings. */
void descriptors_close(struct open_events *events, struct open_event *opened);

/* In every stream, those of a task that has exited. */
void descriptors_close_on_task(struct open_events *events, const struct known_thread *task);

/*
 * Closes those that nothing inherits any more. Their ids last until the next call, for the records
 * that are still in the rings. True if the look has used up a ring's wake-up.
 */
bool descriptors_close_orphans(struct open_events *events);
