/* Waits for a run that has no screen: shows its progress, and handles Ctrl-C. */
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>

#include "core/base/text.h"
#include "tui/cli/run_finish.h"
#include "tui/term/interrupts.h"
#include "tui/term/stall_guard.h"

#define PROGRESS_INTERVAL (500 * MILLISECOND)

/* If standard error is not a terminal, progress is logged as whole lines at these times. */
#define FIRST_LOG_DELAY SECOND
#define LOG_INTERVAL (5 * SECOND)

struct wait {
	struct run *run;
	struct session_status status;
	bool was_interrupted;
	uint64_t show_at, log_at;
	int columns_shown;
	struct profile_job names; /* done once the symbol names are final */
};

void run_hold_signals(const struct options *options)
{
	/* session_create reads the whole baseline, and Ctrl-C must be able to end that. */
	if (!options->session.base)
		interrupts_hold();
}

static void erase_progress(struct wait *wait)
{
	if (wait->columns_shown)
		fprintf(stderr, "%*s\r", wait->columns_shown, "");
	wait->columns_shown = 0;
}

static void show_progress(struct wait *wait, const char *text)
{
	struct winsize size = {0};

	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);

	/* A line that wraps could not be erased. */
	autofree char *line = xasprintf("stacktop: %s", text);

	erase_progress(wait);
	wait->columns_shown = MIN((int)strlen(line), (size.ws_col ?: 80) - 1);
	fprintf(stderr, "%.*s\r", wait->columns_shown, line);
}

/* Returns NULL while sampling, when the command may be using the terminal. */
static char *describe_progress(const struct wait *wait)
{
	const struct session_status *status = &wait->status;

	if (status->finished || (wait->was_interrupted && *status->download.text))
		return xasprintf("%s; Ctrl-C skips", *status->download.text
							     ? status->download.text
							     : "reading debug information");
	if (status->is_live)
		return NULL;
	if (!status->bytes_in_all)
		return xasprintf("reading, %s", figure_bytes(status->bytes_read).text);
	return xasprintf("reading, %.0f%% of %s",
			 100.0 * (double)status->bytes_read / (double)status->bytes_in_all,
			 figure_bytes(status->bytes_in_all).text);
}

static void report_progress(struct wait *wait)
{
	const struct session_status *status = &wait->status;
	uint64_t now = clock_now();

	if (now < wait->show_at)
		return;
	wait->show_at = now + PROGRESS_INTERVAL;

	autofree char *text = describe_progress(wait);

	if (text && isatty(STDERR_FILENO)) {
		show_progress(wait, text);
	} else if (text && *status->download.text && now >= wait->log_at) {
		print_message(text);
		wait->log_at = now + LOG_INTERVAL;
	}
}

/* Returns the pending signal, or 0. */
static int read_interrupt(struct wait *wait)
{
	int received = interrupts_take();

	wait->was_interrupted |= received != 0;
	return received;
}

static void print_updates(struct wait *wait)
{
	struct run *run = wait->run;

	if (run->notices_printed < notices_count(run->notices) || clock_now() >= wait->show_at) {
		erase_progress(wait);
		run_print_notices(run);
	}
	report_progress(wait);
}

/* Prints notices and progress, then sleeps until a session event, a signal or the next update. */
static void poll_once(struct wait *wait)
{
	struct run *run = wait->run;
	struct pollfd waiters[] = {{session_fd(run->session), POLLIN}, {interrupts_fd(), POLLIN}};

	/* On a stalled terminal the notices wait, so that the run can end and save its files. */
	if (output_has_room(STDERR_FILENO))
		print_updates(wait);
	poll(waiters, ARRAY_SIZE(waiters), PROGRESS_INTERVAL / MILLISECOND);
	if (waiters[0].revents)
		snapshot_destroy(session_take_snapshot(run->session));
	session_get_status(run->session, &wait->status);
}

static void skip_downloads(struct wait *wait)
{
	if (download_possible())
		notice_warning(wait->run->notices, "interrupted-downloads");
	session_skip_downloads(wait->run->session);
}

static void wait_for_samples(struct wait *wait)
{
	struct run *run = wait->run;

	while (!wait->status.finished) {
		poll_once(wait);

		int received = read_interrupt(wait);

		if (!received)
			continue;
		if (run->options->session.files.count > 1)
			notice_warning(run->notices, "sum-interrupted");
		else if (!wait->status.is_live)
			notice_warning(run->notices, "interrupted-reading");

		/* Ctrl-C is also the usual way to end sampling, so it keeps later downloads. */
		if (!wait->status.is_live || received != SIGINT || *wait->status.download.text)
			skip_downloads(wait);
		session_stop(run->session);
	}
}

static bool names_are_final(struct profile *profile, void *context)
{
	(void)context;
	return profile_names_are_final(profile);
}

static void wait_for_names(struct wait *wait)
{
	struct run *run = wait->run;

	wait->names.is_ready = names_are_final;
	session_post(run->session, &wait->names);
	wait->show_at = clock_now() + PROGRESS_INTERVAL;
	wait->log_at = clock_now() + FIRST_LOG_DELAY;
	while (!wait->names.done) {
		poll_once(wait);
		if (!read_interrupt(wait))
			continue;
		if (*wait->status.download.text) {
			skip_downloads(wait);
			continue;
		}
		notice_warning(run->notices, "interrupted-naming");
		session_skip_slow_names(run->session);
		return;
	}
}

struct error *run_wait(struct run *run, bool needs_names)
{
	const struct session_config *config = &run->options->session;
	struct wait wait = {run, .show_at = clock_now() + PROGRESS_INTERVAL};

	/* No descriptor is needed, since a signal interrupts poll too. */
	error_destroy(interrupts_catch(false));
	if (!config->input && !config->target.command && !config->sampling.duration &&
	    isatty(STDERR_FILENO) && output_has_room(STDERR_FILENO) &&
	    !same_text(run->options->output, "-"))
		print_message("sampling; press Ctrl-C to stop");
	wait_for_samples(&wait);

	/* Discard a Ctrl-C that ended the command first: it must not also skip the names. */
	read_interrupt(&wait);
	if (needs_names && !(config->input && wait.status.failure))
		wait_for_names(&wait);
	if (output_has_room(STDERR_FILENO))
		erase_progress(&wait);
	return run_finish(run);
}
