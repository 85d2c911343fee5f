/* Opens a profile of any kind, told by its content: pprof, perf.data or folded text. */
#pragma once

#include "core/base/queue.h"
#include "core/profile/store/builder.h"
#include "core/source/live/live.h"

struct input;

/* "-" is standard input. It does not wait for a stream's first bytes. */
must_check struct error *input_open(const char *path, struct notices *notices,
				    struct input **input);
void input_close(struct input *input);

/* Reads enough to tell whether it holds records, as perf.data does, or finished stacks. */
must_check struct error *input_identify(struct input *input, bool *holds_records);

/*
 * Each reads to the end. A file that was cut off gives what is whole, and a notice. The first sends
 * a tick for time zero before any sample; the second flushes as a stream goes, and at the end.
 * Of `sampling`, only the choice of fields matters.
 */
must_check struct error *input_read_records(struct input *input, const struct sampling *sampling,
					    struct queue *queue);
must_check struct error *input_read_stacks(struct input *input, struct profile_builder *builder);

/* Any thread. A stopped read returns soon, as at the end of the file. */
void input_stop(struct input *input);
void input_progress(struct input *input, uint64_t *bytes_read, uint64_t *bytes_in_all);
