/*
 * The processes and threads of a sum. Different runs may use one id for different tasks, and then
 * the later one gets another: its own plus a multiple of RENUMBERING_STEP.
 */
#pragma once

#include "core/base/map.h"
#include "core/base/notices.h"
#include "core/pipeline/sum/sum_part.h"
#include "core/profile/store/batch.h"

/* Above any pid of Linux, and round, so that the real id can still be read. */
#define RENUMBERING_STEP 10000000

/* Zero it, and set `notices`. */
struct sum_tasks {
	struct notices *notices;
	bool has_renumbered;
	uint32_t last_spare;
	struct map by_run_and_id, by_shown_id; /* of tasks */
	struct arena arena;

	/* Of the current file. */
	const struct part *part;
	bool has_time;
	struct map identity_ids; /* from the file's to the sum's */
};

void sum_tasks_free(struct sum_tasks *tasks);

/* Files must come in order of time. */
void sum_tasks_begin(struct sum_tasks *tasks, const struct part *part, bool has_time);

/* Gives the batch's identities, labels and readings the sum's ids, and processes its times. */
void sum_tasks_convert(struct sum_tasks *tasks, struct batch *batch);
