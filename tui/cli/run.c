#include "tui/cli/run.h"

#include "core/base/text.h"
#include "core/base/user.h"
#include "tui/notices/wording.h"

void print_message(const char *message)
{
	autofree char *safe = text_sanitize_lines(xstrdup(message));

	fprintf(stderr, "stacktop: %s\n", safe);
}

/* What it writes will be root's, which few who type sudo in front of a build intend. */
static void report_if_command_is_root(struct run *run)
{
	const struct target *target = &run->options->session.target;
	cleanup(user_free) struct user caller = {0};

	if (!target->command || target->command_user || !sudo_caller(&caller.uid, &caller.gid))
		return;
	user_from_uid(caller.uid, &caller);
	old_notice(run->notices, "the command runs as root; --as %s would run it as you",
		   caller.name ?: "UID");
}

struct error *run_start(struct options *options, struct run *run)
{
	run->options = options;
	run->notices = run->notices ?: notices_create();
	TRY(session_create(&options->session, run->notices, &run->session));
	report_if_command_is_root(run);
	return NULL;
}

void run_print_notices(struct run *run)
{
	while (run->notices_printed < notices_count(run->notices)) {
		autofree char *text = notice_text(run->notices, run->notices_printed++);

		print_message(text);
	}
}

/* At the end of the run, when the counts are final. */
static void print_omitted_notices(struct run *run)
{
	for (size_t i = 0; i < notices_count(run->notices); i++) {
		autofree char *text = notice_omitted_text(run->notices, i);

		if (text)
			print_message(text);
	}
}

void run_free(struct run *run)
{
	session_destroy(take(run->session));
	if (run->notices) {
		run_print_notices(run);
		print_omitted_notices(run);
	}
	notices_destroy(take(run->notices));
}

#define SILENT_NAMES_MAX 8

/* Events in a row that are silent for one reason: a glob can give hundreds. */
struct silence {
	struct buffer names;
	size_t count;
	char *reason;
};

static void report_silence(struct run *run, struct silence *silence)
{
	if (silence->count > SILENT_NAMES_MAX)
		buffer_printf(&silence->names, " and %zu more", silence->count - SILENT_NAMES_MAX);
	if (silence->count)
		old_notice(run->notices, "no samples of %s: %s", silence->names.data,
			   silence->reason);
	buffer_free(&silence->names);
	free(silence->reason);
	*silence = (struct silence){0};
}

static void explain_silent_events(struct run *run, uint64_t samples)
{
	struct live *live = session_live(run->session);
	bool was_cleared = profile_history_from(run->profile) > 0;

	if (!live && !samples)
		old_notice(run->notices, "%s holds no samples", run->options->session.input);
	if (!live || (was_cleared && samples))
		return;

	struct silence silence = {0};

	for (uint32_t event = 0; event < profile_event_count(run->profile); event++) {
		const char *name = profile_event(run->profile, event)->name;

		if (profile_event_samples(run->profile, event) || starts_with(name, CALLS_PREFIX))
			continue;

		autofree char *reason = live_explain_silence(live, name);

		if (!same_text(reason, silence.reason)) {
			report_silence(run, &silence);
			silence.reason = take(reason);
		}
		if (silence.count++ < SILENT_NAMES_MAX)
			buffer_printf(&silence.names, "%s%s", silence.count > 1 ? ", " : "", name);
	}
	report_silence(run, &silence);
}

static void explain_losses(struct run *run, const uint64_t *losses)
{
	const char *fix = run->options->session.input ? "record again at a lower rate"
						      : "lower the rate with -F or -c";
	struct session_status status;

	session_get_status(run->session, &status);
	if (losses[LOSS_KERNEL] && status.is_live && !status.live.ring_was_full)
		old_notice(run->notices,
			   "the kernel discarded %s samples itself, though no ring was full",
			   figure_count(losses[LOSS_KERNEL]).text);
	else if (losses[LOSS_KERNEL])
		old_notice(run->notices, "the kernel lost %s records because a ring was full; %s",
			   figure_count(losses[LOSS_KERNEL]).text, fix);
	if (losses[LOSS_QUEUE])
		old_notice(run->notices,
			   "%s samples were dropped because unwinding fell behind; %s",
			   figure_count(losses[LOSS_QUEUE]).text, fix);
	if (losses[LOSS_THROTTLED])
		old_notice(run->notices,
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
		old_notice(run->notices,
			   "most stacks are cut, as code without frame pointers ends the "
			   "kernel's chain; leave out --call-graph fp");
	explain_losses(run, losses);
	run_print_notices(run);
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
