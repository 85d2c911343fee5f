#include <fcntl.h>
#include <locale.h>
#include <signal.h>

#include "core/base/file.h"
#include "core/base/user.h"
#include "tui/cli/commands.h"
#include "tui/cli/run.h"
#include "tui/cli/sudo_line.h"
#include "tui/options/option_table.h"
#include "tui/screen.h"

#define EXIT_USAGE 2

static command_function *const commands[COMMAND_COUNT] = {
	[COMMAND_TOP] = command_top,	       [COMMAND_VIEW] = command_top,
	[COMMAND_REPORT] = command_report,     [COMMAND_RECORD] = command_record,
	[COMMAND_EVENTS] = command_events,     [COMMAND_DOCTOR] = command_doctor,
	[COMMAND_DUMP] = command_dump,	       [COMMAND_DIFF] = command_diff,
	[COMMAND_ANNOTATE] = command_annotate,
};

static void exit_out_of_memory(void)
{
	static const char message[] =
		"stacktop: out of memory; raise ulimit -v, or lower --max-memory\n";

	terminal_restore();
	file_write_all(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(EXIT_FAILURE);
}

static void prepare_process(void)
{
	/* If one of these stayed closed, a later file would reuse it and receive our output. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != fd)
			_exit(EXIT_FAILURE);

	/* Not LC_NUMERIC: exports use a decimal point in every locale. */
	setlocale(LC_CTYPE, "");

	/* Dying at a closed pipe or a file size limit would leave a command running. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	alloc_keep_reserve(exit_out_of_memory);
}

static void offer_sudo(char **argv, const struct target *target)
{
	autofree char *line = sudo_line(argv);
	cleanup(user_free) struct user self;

	fprintf(stderr, "To run it as root:\n  %s\n", line);
	user_from_uid(getuid(), &self);
	if (target->command && !target->command_user && self.name)
		fprintf(stderr,
			"Add --as %s before the -- to keep the command itself running as you.\n",
			text_sanitize(self.name));
}

static struct error *dispatch(int argc, char **argv, struct options *options, int *status)
{
	bool was_terminal = isatty(STDOUT_FILENO);

	TRY(options_parse(argc, argv, options));
	if (options->help)
		print_help(stdout);
	else if (options->version)
		puts("stacktop " STACKTOP_VERSION);
	else
		TRY(commands[options->command](options, status));

	/* A stalled terminal's output is dropped on purpose. */
	return fflush(stdout) != 0 || (ferror(stdout) && !was_terminal)
		       ? error_errno(errno ?: EIO, "cannot write to standard output")
		       : NULL;
}

/* Ends as other programs in a pipeline do, unless there is a failure of the command's to report. */
static int end_at_closed_pipe(int status)
{
	if (status != EXIT_SUCCESS)
		return status;
	signal(SIGPIPE, SIG_DFL);
	raise(SIGPIPE);
	return 128 + SIGPIPE; /* our parent has blocked it */
}

int main(int argc, char **argv)
{
	cleanup(options_free) struct options options = {0};
	int status = EXIT_SUCCESS;

	prepare_process();

	struct error *error = dispatch(argc, argv, &options, &status);

	if (!error)
		return status;
	if (is_closed_pipe(error)) {
		error_destroy(error);
		return end_at_closed_pipe(status);
	}
	print_message(error->message);
	if (error->usage)
		fputs("Try 'stacktop --help'.\n", stderr);
	if (error->needs_sudo)
		offer_sudo(argv, &options.session.target);
	status = error->usage ? EXIT_USAGE : EXIT_FAILURE;
	error_destroy(error);
	return status;
}
