/* The descriptors of one stream: one for each CPU, or for each task and CPU. */
#pragma once

#include "core/source/live/open_events.h"

#define ANY_CPU (-1)

size_t descriptors_limit(void);

/* How many the target needs, with two generations of each stream. */
size_t descriptors_wanted(const struct streams *streams);

/* Opens the stream wherever it belongs. Tasks that have exited are passed over. */
must_check struct error *descriptors_open(struct streams *streams, struct stream *stream,
					  int only_cpu);

/* Does nothing where the stream does not belong on the task. Gives 0 or an errno. */
int descriptors_open_on_task(struct streams *streams, struct stream *stream,
			     struct roster_task *task, int only_cpu);

/* The cause of that errno, and the fix. `pid` is -1 for every task. */
never_null struct error *descriptors_explain(const struct streams *streams,
					     const struct stream *stream, int pid, int code);

/* An ioctl on each, which reaches the events inherited from it too. */
void descriptors_control(const struct stream *stream, unsigned long request);

struct stream_counts descriptors_read(const struct stream *stream);

/* Their ids stay known, for the records that are still in the rings. */
void descriptors_close(struct streams *streams, struct stream *stream);

/* In every stream, those of a task that has exited. */
void descriptors_close_on_task(struct streams *streams, const struct roster_task *task);

/*
 * Closes those that nothing inherits any more. Their ids last until the next call, for the records
 * that are still in the rings. True if the look has used up a ring's wake-up.
 */
bool descriptors_close_orphans(struct streams *streams);
