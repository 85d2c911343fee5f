/* stacktop record: samples to a file, a series of files or a pipe. */
#include <stdatomic.h>

#include "core/base/text.h"
#include "core/pipeline/sinks/recorder.h"
#include "tui/cli/commands.h"
#include "tui/cli/run.h"

#define DEFAULT_PATH "stacktop.pb.gz"

/* Until the run ends, all but `session` belongs to the profile's thread. */
struct recording {
	struct recorder *recorder;
	struct error *failure;
	struct session *_Atomic session; /* NULL for the first moments */
};

static void recording_free(struct recording *recording)
{
	recorder_destroy(recording->recorder);
	error_destroy(recording->failure);
}

static void save_batch(struct profile *profile, void *context)
{
	struct recording *recording = context;
	struct session *session = recording->session;

	if (!recording->failure)
		recording->failure = recorder_update(recording->recorder, profile);
	if (recording->failure && session)
		session_stop(session);
}

static struct error *prepare(struct options *options, struct notices *notices,
			     struct recording *recording)
{
	struct recorder_options saving = {
		.path = options->output ?: DEFAULT_PATH,
		.rotate = options->rotate,
		.keep = options->keep,
	};

	if (strcmp(saving.path, "-") == 0) {
		if (saving.rotate)
			return error_usage("--rotate needs files; give -o a name instead of -");
		if (isatty(STDOUT_FILENO))
			return error_usage(
				"a recording is binary; pipe it to 'stacktop view -', or "
				"write it to a file with -o FILE");
		saving.path = "standard output";
		saving.stream = stdout;
		options->session.target.command_fds[STDOUT_FILENO] = STDERR_FILENO;
	}
	/* Nobody knows yet what will be asked of the file. */
	options->session.sampling.all_fields = true;
	options->session.after_batch = save_batch;
	options->session.after_batch_context = recording;
	return recorder_create(&saving, notices, &recording->recorder);
}

static void report_where(struct run *run, const struct recorder_totals *totals)
{
	if (totals->files > 1)
		old_notice(run->notices, "wrote %s files; the last is %s",
			   figure_count(totals->files).text, totals->path);
	else if (totals->bytes)
		old_notice(run->notices, "wrote %s (%s); open it with: stacktop view %s",
			   totals->path, figure_bytes(totals->bytes).text, totals->path);
}

struct error *command_record(struct options *options, int *status)
{
	cleanup(recording_free) struct recording recording = {0};
	cleanup(run_free) struct run run = {.notices = notices_create()};

	TRY(prepare(options, run.notices, &recording));
	run_hold_signals(options);
	TRY(run_start(options, &run));
	recording.session = run.session;

	struct error *failure = run_wait(&run, !same_text(options->output, "-"));

	if (!recording.failure)
		recording.failure =
			recorder_finish(recording.recorder, run.profile, failure != NULL);
	if (recorder_totals(recording.recorder)->files || recording.failure) {
		report_where(&run, recorder_totals(recording.recorder));
		run_print_summary(&run);
	}
	*status = run_exit_status(&run);
	return error_first(error_context(take(recording.failure), "the recording ended early"),
			   failure);
}
