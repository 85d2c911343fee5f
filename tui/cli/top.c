/* stacktop and stacktop view: the screen, on a live target or on a file. */
#include <fcntl.h>
#include <sys/stat.h>

#include "tui/cli/commands.h"
#include "tui/cli/file_events.h"
#include "tui/cli/run_finish.h"
#include "tui/notices/notice_wording.h"
#include "tui/options/wait_flags.h"
#include "tui/screen.h"
#include "tui/term/interrupts.h"

/* The screen uses the terminal, so a launched command reads nothing and writes to a pipe. */
struct command_streams {
	int input, output[2];
	struct output_reader *reader;
};

static void close_streams(struct command_streams *streams)
{
	output_reader_destroy(streams->reader);
	close_descriptor(&streams->input);
	close_descriptor(&streams->output[0]);
	close_descriptor(&streams->output[1]);
}

/* Falls back to a closed pipe, since a minimal root file system has no /dev. */
static int open_empty_input(void)
{
	int null = open("/dev/null", O_RDONLY | O_CLOEXEC), ends[2];

	if (null >= 0 || pipe2(ends, O_CLOEXEC) != 0)
		return null;
	close(ends[1]);
	return ends[0];
}

static struct error *open_streams(struct target *target, struct command_streams *streams)
{
	if (pipe2(streams->output, O_CLOEXEC) != 0)
		return error_errno(errno, "cannot make a pipe for the command's output");
	fcntl(streams->output[0], F_SETFL, O_NONBLOCK);

	/* Let a command that runs as another user reopen the pipe as /dev/stdout. */
	if (target->command_user)
		fchmod(streams->output[1], 0622);
	target->command_fds[STDOUT_FILENO] = target->command_fds[STDERR_FILENO] =
		streams->output[1];
	if (!isatty(STDIN_FILENO))
		return NULL;
	streams->input = open_empty_input();
	target->command_fds[STDIN_FILENO] = streams->input;
	return streams->input < 0 ? error_errno(errno, "cannot open the command's input") : NULL;
}

/* Repeats the errors that were on screen. The summary prints the notices that were not. */
static void print_shown_errors(struct run *run)
{
	vec_extend(&run->omitted_printed, run->notices_printed);
	for (size_t i = 0; i < run->notices_printed; i++) {
		autofree char *text = notice_text(run->notices, i);

		if (notices_get(run->notices, i)->severity == NOTICE_ERROR)
			print_message(text);
		else /* the screen had its count of omitted notices too */
			run->omitted_printed.items[i] = notices_omitted_after(run->notices, i);
	}
}

static bool has_target(const struct target *target)
{
	return target->pids || target->tids || target->cgroup || target->command;
}

/* NULL unless there are several files. */
static char *title_of_sum(const struct session_config *config)
{
	if (config->files.count < 2)
		return NULL;
	return xasprintf("%s and %zu more",
			 same_text(config->input, "-") ? "standard input" : config->input,
			 config->files.count - 1);
}

struct error *command_top(struct options *options, int *status)
{
	struct session_config *config = &options->session;

	if (!isatty(STDOUT_FILENO) || options->output || options->format_given)
		return command_report(options, status);

	cleanup(close_streams) struct command_streams streams = {-1, {-1, -1}};
	cleanup(run_free) struct run run = {0};

	TRY(screen_check());
	if (config->target.command) {
		TRY(open_streams(&config->target, &streams));
		TRY(output_reader_start(streams.output[0], &streams.reader));
		run_hold_signals(options);
	}
	config->sampling.longest_waker_delay = WATCHED_WAKER_DELAY;
	TRY(run_start(options, &run));
	close_descriptor(&streams.output[1]);
	TRY(interrupts_catch(true));

	autofree char *event = config->input ? first_event_name(&config->sampling) : NULL;
	autofree char *title = title_of_sum(config);
	struct screen_options screen = {
		.query = &options->query,
		.window_given = options->window_given,
		.event = event,
		.file = title ?: config->input,
		.symfs = config->symfs,
		.command_output = streams.reader,
		.no_mouse = options->no_mouse,
		.first_keys = options->first_keys,
		.no_scripts = config->sampling.no_scripts && !config->input,
		.has_no_target = !config->input && !has_target(&config->target),
	};
	bool save_failed = false;
	struct error *error =
		screen_run(run.session, &screen, run.notices, &run.notices_printed, &save_failed);
	struct session_status at_exit;

	session_get_status(run.session, &at_exit);
	*status = save_failed ? EXIT_FAILURE : run_exit_status(&run);
	session_stop(run.session);
	error = error_first(error, run_finish(&run));
	print_shown_errors(&run);
	TRY(error);
	if (event)
		TRY(choose_file_events(&config->sampling, run.profile, &options->query));
	if (config->input && at_exit.finished)
		TRY(check_file_wait_flags(&options->query, run.profile));
	run_print_summary(&run);
	return NULL;
}
