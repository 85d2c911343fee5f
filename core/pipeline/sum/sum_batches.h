/* Turns the batches of several files into those of one builder, as a profile needs them. */
#pragma once

#include "core/pipeline/sum/sum_events.h"
#include "core/pipeline/sum/sum_place.h"
#include "core/pipeline/sum/sum_tasks.h"

/* Zero it, and set `notices`. Each file is surveyed, then all are placed, then converted. */
struct sum_batches {
	struct notices *notices;
	struct sum_events events;
	struct sum_tasks tasks;
	struct placement placement;
	struct run_facts facts; /* of the files before the current one */
	size_t events_sent;

	/* Of the current file. */
	struct part *part;
	size_t event_count;
	VEC(uint32_t) label_events; /* by the number of the labels, less one */
	bool is_converting, is_first;
};

void sum_batches_free(struct sum_batches *sum);

/* Before the first batch of each file, in both passes. */
void sum_batches_begin(struct sum_batches *sum, struct part *part);

/* Adds to the part what the batch says of it. */
must_check struct error *sum_batches_survey(struct sum_batches *sum, const struct batch *batch);

/* Sorts the parts into the order in which they are to be converted. There must be one or more. */
void sum_batches_place(struct sum_batches *sum, part_list *parts);

/* Changes the batch in place. Its events' names live as long as `sum`. */
void sum_batches_convert(struct sum_batches *sum, struct batch *batch);
