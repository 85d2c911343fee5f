/* stacktop record: samples to a file, a series of files, a pipe or a server. */
#include "core/format/export.h"
#include "core/pipeline/sinks/recorder.h"
#include "tui/cli/commands.h"
#include "tui/cli/push_settings.h"
#include "tui/cli/run.h"
#include "tui/term/interrupts.h"
#include "tui/term/stall_guard.h"

#define DEFAULT_PATH "stacktop.pb.gz"

/* While the last profiles are sent. */
#define POLL_INTERVAL (100 * MILLISECOND)
#define QUIET_WAIT (2 * SECOND)

static void warn_if_named_as_report(const char *path, struct notices *notices)
{
	enum format format;

	if (format_for_path(path, &format) && !format_info(format)->is_binary)
		notice_warning(notices, "recording-named-as-report", path,
			       format_info(format)->name, path);
}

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
	TRY(recorder_create(&saving, notices, recorder));
	warn_if_named_as_report(saving.path, notices);
	return NULL;
}

/* Waits a little for the server; an interrupt skips that. It is an error if nothing arrived. */
static struct error *finish_push(struct sink *pusher, const char *url, struct run *run)
{
	pusher_close(pusher);
	error_destroy(interrupts_catch(false));
	for (uint64_t polls = 1; !pusher_wait(pusher, POLL_INTERVAL) && !interrupts_take();
	     polls++) {
		if (polls * POLL_INTERVAL == QUIET_WAIT)
			notice_info(run->notices, "push-waiting", url);
		if (output_has_room(STDERR_FILENO))
			run_print_notices(run);
	}

	struct push_totals totals = pusher_finish(pusher);

	interrupts_release();
	if (totals.delivered.profiles)
		notice_info(run->notices, "pushed", url, totals.delivered.profiles,
			    totals.delivered.samples, totals.dropped.profiles);
	else if (totals.dropped.profiles)
		return error_new("no profile reached %s", url);
	else if (run->profile)
		notice_info(run->notices, "pushed-nothing", url);
	return NULL;
}

/* `has_output` is set if there is a file, or a part of one. */
static struct error *finish_recording(struct sink *recorder, struct run *run, bool *has_output)
{
	struct recorder_totals totals;
	struct error *failure = recorder_finish(recorder, &totals);
	autofree char *path = totals.path;

	if (totals.files > 1)
		notice_info(run->notices, "wrote-recordings", totals.files, path);
	else if (totals.bytes)
		notice_info(run->notices, "wrote-recording", path, totals.bytes, path);
	*has_output = !is_closed_pipe(failure) && (totals.files || failure);
	return !failure || is_closed_pipe(failure)
		       ? failure
		       : error_context(failure, "the recording ended early");
}

static struct error *create_sinks(struct options *options, struct notices *notices,
				  struct push_settings *settings, struct sink **recorder,
				  struct sink **pusher)
{
	if (!options->push)
		return create_recorder(options, notices, recorder);
	if (options->rotate && !options->output)
		return error_usage("with --push, --rotate needs -o FILE; to set how often profiles "
				   "are sent, use --push-every");
	TRY(push_settings_read(options, notices, settings));
	TRY(pusher_create(&settings->pusher, notices, pusher));

	struct error *error = options->output ? create_recorder(options, notices, recorder) : NULL;

	if (error) {
		pusher_close(*pusher);
		pusher_finish(*pusher);
	}
	return error;
}

struct error *command_record(struct options *options, int *status)
{
	cleanup(push_settings_free) struct push_settings settings = {0};
	struct sink *recorder = NULL, *pusher = NULL, *sinks[3] = {0};
	cleanup(run_free) struct run run = {.notices = notices_create()};

	TRY(create_sinks(options, run.notices, &settings, &recorder, &pusher));
	sinks[0] = recorder ?: pusher;
	sinks[1] = recorder ? pusher : NULL;
	options->session.sinks = sinks;
	options->session.no_history = true;
	/* The file's reader may group or weigh by any field. */
	options->session.sampling.all_fields = recorder;
	options->session.sampling.longest_waker_delay =
		options->rotate || pusher ? WATCHED_WAKER_DELAY : 0;
	run_hold_signals(options);

	struct error *failure =
		run_start(options, &run)
			?: run_wait(&run, pusher || !same_text(options->output, "-"));
	bool has_output = run.profile && (!failure || profile_facts(run.profile)->duration);
	struct error *write_failure =
		recorder ? finish_recording(recorder, &run, &has_output) : NULL;

	if (pusher)
		failure = error_first(failure, finish_push(pusher, options->push, &run));
	if (has_output)
		run_print_summary(&run);
	if (run.session)
		*status = run_exit_status(&run);
	return is_closed_pipe(write_failure) ? error_first(failure, write_failure)
					     : error_first(write_failure, failure);
}
