/* stacktop record: samples to a file, a series of files or a pipe. */
#include "core/pipeline/sinks/recorder.h"
#include "tui/cli/commands.h"
#include "tui/cli/run.h"

#define DEFAULT_PATH "stacktop.pb.gz"

static struct error *create_recorder(struct options *options, struct notices *notices,
				     struct sink **recorder)
{
	struct recorder_options saving = {
		.path = options->output ?: DEFAULT_PATH,
		.rotate = options->rotate,
		.keep = options->keep,
		.max_backlog = options->session.max_memory / 4,
		.longer_than = options->query.longer_than,
		.no_cmdline = options->query.no_cmdline,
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
	return recorder_create(&saving, notices, recorder);
}

struct error *command_record(struct options *options, int *status)
{
	struct sink *sinks[2] = {0};
	cleanup(run_free) struct run run = {.notices = notices_create()};
	struct recorder_totals totals;

	TRY(create_recorder(options, run.notices, &sinks[0]));
	options->session.sinks = sinks;
	options->session.no_history = true;
	/* The file's reader may group or weigh by any field. */
	options->session.sampling.all_fields = true;
	options->session.sampling.longest_waker_delay = options->rotate ? WATCHED_WAKER_DELAY : 0;
	run_hold_signals(options);

	struct error *failure =
		run_start(options, &run) ?: run_wait(&run, !same_text(options->output, "-"));
	struct error *write_failure = recorder_finish(sinks[0], &totals);
	autofree char *path = totals.path;

	if (totals.files > 1)
		notice_info(run.notices, "wrote-recordings", totals.files, path);
	else if (totals.bytes)
		notice_info(run.notices, "wrote-recording", path, totals.bytes, path);
	if (!is_closed_pipe(write_failure) && (totals.files || write_failure))
		run_print_summary(&run);
	if (run.session)
		*status = run_exit_status(&run);
	if (is_closed_pipe(write_failure))
		return error_first(failure, write_failure);
	return error_first(error_context(write_failure, "the recording ended early"), failure);
}
