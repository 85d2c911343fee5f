#include "tui/cli/run.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "core/base/text.h"
#include "core/base/user.h"

#define PROGRESS_INTERVAL_MS 500

void tell_user(const char *message)
{
	autofree char *safe = text_sanitize_lines(xstrdup(message));

	fprintf(stderr, "stacktop: %s\n", safe);
}

/* What it writes will be root's, which few who type sudo in front of a build intend. */
static void tell_if_command_is_root(struct run *run)
{
	const struct target *target = &run->options->session.target;
	cleanup(user_free) struct user caller = {0};

	if (!target->command || target->command_user || !sudo_caller(&caller.uid, &caller.gid))
		return;
	user_from_uid(caller.uid, &caller);
	notice(run->notices, "the command runs as root; --as %s would run it as you",
	       caller.name ?: "UID");
}

struct error *run_start(struct options *options, struct run *run)
{
	run->options = options;
	run->notices = run->notices ?: notices_create();
	TRY(session_create(&options->session, run->notices, &run->session));
	tell_if_command_is_root(run);
	return NULL;
}

static void print_notices(struct run *run)
{
	while (run->notices_printed < notices_count(run->notices))
		tell_user(notices_get(run->notices, run->notices_printed++));
}

void run_free(struct run *run)
{
	session_destroy(take(run->session));
	if (run->notices)
		print_notices(run);
	notices_destroy(take(run->notices));
}

static void show_progress(const struct session_status *status)
{
	if (status->bytes_in_all)
		fprintf(stderr, "stacktop: reading, %.0f%% of %s\r",
			100.0 * (double)status->bytes_read / (double)status->bytes_in_all,
			figure_bytes(status->bytes_in_all).text);
	else
		fprintf(stderr, "stacktop: reading, %s\r", figure_bytes(status->bytes_read).text);
}

static void erase_progress(void)
{
	fprintf(stderr, "%48s\r", "");
}

/* One that was ignored when stacktop started, as under nohup, stays ignored. */
static sigset_t stop_signals(void)
{
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	return signals;
}

void run_hold_signals(const struct options *options)
{
	sigset_t signals = stop_signals();

	/* A baseline is read during the start, which must then be open to Ctrl-C. */
	if (!options->session.base)
		pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

static void wait_for_end(struct run *run, int signals)
{
	struct pollfd waiters[] = {{session_fd(run->session), POLLIN}, {signals, POLLIN}};
	bool shows_progress = run->options->session.input && isatty(STDERR_FILENO), shown = false;
	struct signalfd_siginfo received;
	struct session_status status;

	do {
		print_notices(run);

		int ready = poll(waiters, ARRAY_SIZE(waiters), PROGRESS_INTERVAL_MS);

		if (shown)
			erase_progress();
		if (waiters[1].revents && read(signals, &received, sizeof(received)) > 0) {
			if (run->options->session.input)
				notice(run->notices,
				       "interrupted: this is only the start of the file");
			session_stop(run->session);
		}
		if (waiters[0].revents)
			snapshot_destroy(session_take_snapshot(run->session));
		session_get_status(run->session, &status);
		shown = shows_progress && ready == 0 && !status.finished;
		if (shown)
			show_progress(&status);
	} while (!status.finished);
}

struct error *run_wait(struct run *run)
{
	const struct session_config *config = &run->options->session;
	sigset_t signals = stop_signals();
	autoclose int signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	struct signalfd_siginfo late;

	if (!config->input && !config->target.command && !config->sampling.duration &&
	    isatty(STDERR_FILENO) && !same_text(run->options->output, "-"))
		tell_user("sampling; press Ctrl-C to stop");
	pthread_sigmask(signal_fd >= 0 ? SIG_BLOCK : SIG_UNBLOCK, &signals, NULL);
	wait_for_end(run, signal_fd);

	/* Ctrl-C may have ended the command first; it must not also cost the results. */
	while (read(signal_fd, &late, sizeof(late)) > 0)
		;
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
	return session_finish(run->session, &run->profile);
}

#define SILENT_NAMES_MAX 8

/* Events in a row that are silent for one reason: a glob can give hundreds. */
struct silence {
	struct buffer names;
	size_t count;
	char *reason;
};

static void tell_silence(struct run *run, struct silence *silence)
{
	if (silence->count > SILENT_NAMES_MAX)
		buffer_printf(&silence->names, " and %zu more", silence->count - SILENT_NAMES_MAX);
	if (silence->count)
		notice(run->notices, "no samples of %s: %s", silence->names.data, silence->reason);
	buffer_free(&silence->names);
	free(silence->reason);
	*silence = (struct silence){0};
}

static void explain_silent_events(struct run *run, uint64_t samples)
{
	struct live *live = session_live(run->session);
	bool was_cleared = profile_history_from(run->profile) > 0;

	if (!live && !samples)
		notice(run->notices, "%s holds no samples", run->options->session.input);
	if (!live || (was_cleared && samples))
		return;

	struct silence silence = {0};

	for (uint32_t event = 0; event < profile_event_count(run->profile); event++) {
		const char *name = profile_event(run->profile, event)->name;

		if (profile_event_samples(run->profile, event) || starts_with(name, CALLS_PREFIX))
			continue;

		autofree char *reason = live_explain_silence(live, name);

		if (!same_text(reason, silence.reason)) {
			tell_silence(run, &silence);
			silence.reason = take(reason);
		}
		if (silence.count++ < SILENT_NAMES_MAX)
			buffer_printf(&silence.names, "%s%s", silence.count > 1 ? ", " : "", name);
	}
	tell_silence(run, &silence);
}

static void explain_losses(struct run *run, const uint64_t *losses)
{
	const char *fix = run->options->session.input ? "record again at a lower rate"
						      : "lower the rate with -F or -c";
	struct session_status status;

	session_get_status(run->session, &status);
	if (losses[LOSS_KERNEL] && status.is_live && !status.live.ring_was_full)
		notice(run->notices,
		       "the kernel discarded %s samples itself, though no ring was full",
		       figure_count(losses[LOSS_KERNEL]).text);
	else if (losses[LOSS_KERNEL])
		notice(run->notices, "the kernel lost %s records because a ring was full; %s",
		       figure_count(losses[LOSS_KERNEL]).text, fix);
	if (losses[LOSS_QUEUE])
		notice(run->notices, "%s samples were dropped because unwinding fell behind; %s",
		       figure_count(losses[LOSS_QUEUE]).text, fix);
	if (losses[LOSS_THROTTLED])
		notice(run->notices,
		       "the kernel throttled sampling %s times, so some time is missing; %s",
		       figure_count(losses[LOSS_THROTTLED]).text, fix);
}

void run_print_summary(struct run *run)
{
	const uint64_t *losses = profile_facts(run->profile)->losses;
	uint64_t whole = profile_status_count(run->profile, STACK_WHOLE);
	uint64_t joined = profile_status_count(run->profile, STACK_JOINED), cut = 0;
	autobuffer struct buffer reasons = {0};

	for (enum stack_status status = 0; status < STACK_STATUS_COUNT; status++) {
		uint64_t count = profile_status_count(run->profile, status);

		if (!count || !stack_is_cut(status))
			continue;
		buffer_printf(&reasons, "%s%s: %s", cut ? ", " : " (", stack_status_name(status),
			      figure_count(count).text);
		cut += count;
	}
	explain_silent_events(run, whole + joined + cut);
	if (run->options->session.sampling.call_graph == CALL_GRAPH_FP && cut > whole)
		notice(run->notices, "most stacks are cut, as code without frame pointers ends the "
				     "kernel's chain; leave out --call-graph fp");
	explain_losses(run, losses);
	print_notices(run);
	fprintf(stderr, "stacktop: %s samples, %s whole, %s joined, %s cut%s%s, %s lost\n",
		figure_count(whole + joined + cut).text, figure_count(whole).text,
		figure_count(joined).text, figure_count(cut).text, buffer_text(&reasons),
		cut ? ")" : "", figure_count(losses[LOSS_KERNEL] + losses[LOSS_QUEUE]).text);
}

int run_exit_status(struct run *run)
{
	struct session_status status;

	session_get_status(run->session, &status);
	return status.live.command_ended ? status.live.command_status : 0;
}
