/* Ends a wall session as soon as sampling on would not improve the stacks of a dump. */
#pragma once

#include "core/pipeline/session.h"
#include "core/profile/query/waits/thread_dump.h"

struct dump_job {
	struct profile_job job;
	struct thread_dump *dump;
	uint64_t min_wait;
	uint64_t checked_at, improved_at; /* from the profile's time zero */
	uint64_t best_score;
};

/*
 * A thread that lacks a good stack keeps the session going for `min_wait` nanoseconds, and then for
 * as long as some threads' stacks improve. `job` and `dump` are in use until session_finish.
 */
void dump_job_start(struct session *session, struct thread_dump *dump, uint64_t min_wait,
		    struct dump_job *job);
