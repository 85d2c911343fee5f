/* stacktop dump: samples wall time briefly, then prints one stack for each thread. */
#include "core/format/io/output_file.h"
#include "core/format/report/write_dump.h"
#include "core/pipeline/dump_holders.h"
#include "core/pipeline/dump_job.h"
#include "core/pipeline/dump_threads.h"
#include "tui/cli/commands.h"
#include "tui/cli/run.h"

/* The limits that --duration replaces. Sampling passes the first only while stacks improve. */
#define USUAL_DURATION (400 * MILLISECOND)
#define NAMES_DEADLINE (800 * MILLISECOND)

/* Some threads never get a whole stack, so a --duration that is meant for names stops here. */
#define LONGEST_SAMPLING (5 * SECOND)

/* Debug information on this machine gets this long, after sampling and any download. */
#define LEAST_NAMING (300 * MILLISECOND)
#define NAMES_POLL_INTERVAL (2 * MILLISECOND)

/* A fixed rate is never raised for short tasks, and this one fits the smallest usual rings. */
#define DUMP_FREQUENCY 499

static struct error *configure(struct options *options)
{
	struct session_config *config = &options->session;
	const struct target *target = &config->target;

	if (!target->pids && !target->tids && !target->user && !target->cgroup && !target->all)
		return error_usage("'dump' needs a process, by number or name: stacktop dump 1234; "
				   "or give -t, -u, -G or -a");
	vec_push(&config->sampling.events, "wall");
	config->sampling.frequency = DUMP_FREQUENCY;
	config->sampling.all_fields = true;
	config->sampling.duration = MIN(config->sampling.duration ?: UINT64_MAX, LONGEST_SAMPLING);
	config->joins_only_reads = true;
	if (options->query.folding.frames == FRAMES_DEFAULT)
		options->query.folding.frames = FRAMES_MIXED;
	return NULL;
}

static void wait_for_names(struct run *run, uint64_t deadline)
{
	bool may_download = true;
	struct session_status status;

	deadline = MAX(deadline, clock_now() + LEAST_NAMING);
	while (!profile_names_are_final(run->profile) && clock_now() < deadline) {
		session_get_status(run->session, &status);
		if (may_download && *status.download.text &&
		    clock_now() + LEAST_NAMING >= deadline) {
			notice_warning(run->notices, "dump-skipped-download");
			session_skip_downloads(run->session);
			may_download = false;
		}
		clock_sleep(NAMES_POLL_INTERVAL);
	}
}

/* What /proc shows goes with the stacks only if it is read before the wait for names. */
static void finish_dump(struct run *run, uint64_t deadline, const mutex_waiters *waiters,
			struct thread_dump *dump)
{
	bool lacks_names = false;

	thread_dump_choose(dump, run->profile, &(struct query){0});
	dump_confirm_holders(dump, waiters);
	vec_each(thread, &dump->threads)
		dump_diagnose(thread);
	wait_for_names(run, deadline);
	thread_dump_choose(dump, run->profile, &run->options->query);
	vec_each(thread, &dump->threads)
		lacks_names |= thread->stack.is_provisional && !thread->is_left_out;
	if (lacks_names)
		notice_warning(run->notices, "dump-skipped-names");
}

static struct error *print_dump(const struct run *run, const struct thread_dump *dump)
{
	const char *path = run->options->output, *title = profile_facts(run->profile)->title;
	struct output_file *file;

	if (!path || same_text(path, "-")) {
		write_dump(dump, title, stdout);
		return output_flush(stdout);
	}
	TRY(output_file_create(path, run->notices, &file));
	write_dump(dump, title, output_file_stream(file));

	struct error *error = output_file_publish(file);

	output_file_destroy(file);
	return error;
}

struct error *command_dump(struct options *options, int *status)
{
	uint64_t limit = options->session.sampling.duration;
	autovec mutex_waiters waiters = {0};

	/* These outlive the run, whose threads use them. */
	cleanup(thread_dump_free) struct thread_dump dump = {0};
	struct dump_job job;
	cleanup(run_free) struct run run = {.unwanted_notice = "waits-slow-target"};

	(void)status;
	TRY(configure(options));
	run_hold_signals(options);
	TRY(run_start(options, &run));
	TRY(dump_list_threads(&options->session.target, &dump));
	dump_find_waiters(&dump, &waiters);
	dump_job_start(run.session, &dump, limit ?: USUAL_DURATION, &job);

	struct error *failure = run_wait(&run, false);

	finish_dump(&run, run.started + (limit ?: NAMES_DEADLINE), &waiters, &dump);
	return error_first(failure, print_dump(&run, &dump));
}
