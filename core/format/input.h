/* Opens a profile of any kind, detected from its content: perf.data, pprof, JSON or text. */
#pragma once

#include "core/base/notices.h"
#include "core/base/queue.h"
#include "core/model/sampling.h"
#include "core/profile/store/builder.h"

struct input;

/* "-" is standard input. It does not wait for a stream's first bytes. */
must_check struct error *input_open(const char *path, struct notices *notices,
				    struct input **input);
void input_close(struct input *input);

/* Reads enough to decide whether it holds records, as perf.data does, or finished stacks. */
must_check struct error *input_identify(struct input *input, bool *holds_records);

/*
 * Each reads to the end, or with a notice up to where the file is cut off. The first queues a tick
 * for time zero before any sample, and uses only the choice of fields in `sampling`. The second
 * flushes the builder whenever a pipe is idle, and at the end.
 */
must_check struct error *input_read_records(struct input *input, const struct sampling *sampling,
					    size_t max_memory, struct queue *queue);
must_check struct error *input_read_stacks(struct input *input, struct profile_builder *builder);

/* Any thread. A stopped read returns soon, as at the end of the file. */
void input_stop(struct input *input);
void input_progress(struct input *input, uint64_t *bytes_read, uint64_t *bytes_in_all);
