#include "core/pipeline/dump_job.h"

#include "core/pipeline/dump_threads.h"

/* Waits reach the profile once a slice, so progress takes more than one to show. */
#define STALL_TIME (2 * SLICE_LENGTH)

/* More than any stack's depth. */
#define GOOD_STACK_SCORE (UINT64_C(1) << 24)

static bool is_done(struct profile *profile, void *context)
{
	struct dump_job *job = context;
	uint64_t time = profile_facts(profile)->duration, score = 0;
	bool is_settled = true;

	if (time < SLICE_LENGTH || time == job->checked_at)
		return false;
	job->checked_at = time;
	thread_dump_choose(job->dump, profile, &(struct query){0});
	vec_each(thread, &job->dump->threads) {
		bool is_final = dump_diagnose(thread);

		score += is_final ? GOOD_STACK_SCORE : thread->stack.frames.count;
		is_settled &= is_final;
	}
	if (score > job->best_score) {
		job->best_score = score;
		job->improved_at = time;
	}
	return is_settled || time >= MAX(job->min_wait, job->improved_at + STALL_TIME);
}

static void stop_sampling(struct profile *profile, void *context)
{
	(void)profile;
	session_stop(((struct dump_job *)context)->job.session);
}

void dump_job_start(struct session *session, struct thread_dump *dump, uint64_t min_wait,
		    struct dump_job *job)
{
	*job = (struct dump_job){{stop_sampling, job, is_done}, dump, .min_wait = min_wait};
	session_post(session, &job->job);
}
