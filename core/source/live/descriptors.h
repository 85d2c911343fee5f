/* The descriptors of an open_event: one for each CPU, or for each task and CPU. */
#pragma once

#include "core/source/live/open_events.h"

#define ANY_CPU (-1)

size_t descriptors_limit(void);

/* How many more may be opened. */
size_t descriptors_spare(const struct open_events *events);

/* How many descriptors the target needs, with two generations of each event. */
size_t descriptors_wanted(const struct open_events *events);

/* Opens the event on all of its tasks and CPUs. Tasks that have exited are skipped. */
must_check struct error *descriptors_open(struct open_events *events, struct open_event *opened,
					  int only_cpu);

/* Does nothing if the event does not apply to the task. Returns 0 or an errno. */
int descriptors_open_on_task(struct open_events *events, struct open_event *opened,
			     struct known_thread *task, int only_cpu);

/* Attaches the BPF program, if there is one and the event takes stacks. Failure is a notice. */
void descriptors_attach_program(struct open_events *events, const struct open_event *opened,
				int fd);

/* The cause and fix for an errno from opening the event. `pid` is -1 for every task. */
never_null struct error *descriptors_explain(const struct open_events *events,
					     const struct open_event *opened, int pid, int code);

/* Calls ioctl on each descriptor, which also affects the events inherited from it. */
void descriptors_control(const struct open_event *opened, unsigned long request);

struct event_counts descriptors_read(const struct open_event *opened);

/* Closes them all. Their ids stay known, for the records that are still in the rings. */
void descriptors_close(struct open_events *events, struct open_event *opened);

/* Closes the descriptors of a task that has exited, in every event. */
void descriptors_close_on_task(struct open_events *events, const struct known_thread *task);

/*
 * Closes inherited descriptors whose tasks have all exited. Their ids stay known until the next
 * call, for records still in the rings. Returns true if polling consumed a ring's wake-up.
 */
bool descriptors_close_unused(struct open_events *events);
