#include "tui/cli/run.h"

#include <math.h>
#include <poll.h>

#include "core/base/text.h"
#include "core/base/user.h"
#include "tui/cli/weighted_cuts.h"
#include "tui/notices/notice_wording.h"

/* In a long run, the counts of omitted notices are printed at intervals that double. */
#define FIRST_OMITTED_INTERVAL (5 * SECOND)
#define LONGEST_OMITTED_INTERVAL (3600 * SECOND)

#define SILENT_NAMES_MAX 8

void print_message(const char *message)
{
	autofree char *safe = text_sanitize_lines(xstrdup(message));

	fprintf(stderr, "stacktop: %s\n", safe);
}

bool is_closed_pipe(const struct error *error)
{
	struct pollfd output = {STDOUT_FILENO};

	return error && error->code == EPIPE && poll(&output, 1, 0) > 0;
}

/* Root will own the files that the command writes, which a user of sudo rarely intends. */
static void report_if_command_is_root(struct run *run)
{
	const struct target *target = &run->options->session.target;
	cleanup(user_free) struct user caller = {0};

	if (!target->command || target->command_user || !sudo_caller(&caller.uid, &caller.gid))
		return;
	user_from_uid(caller.uid, &caller);
	notice_info(run->notices, "command-runs-as-root", caller.name ?: "UID");
}

struct error *run_start(struct options *options, struct run *run)
{
	run->options = options;
	run->started = run->omitted_printed_at = clock_now();
	run->notices = run->notices ?: notices_create();
	TRY(session_create(&options->session, run->notices, &run->session));
	report_if_command_is_root(run);
	return NULL;
}

/* With `with_counts`, also prints each count of omitted notices that has grown. */
static void print_notices(struct run *run, bool with_counts)
{
	size_t count = notices_count(run->notices);

	vec_extend(&run->omitted_printed, count);
	for (size_t i = with_counts ? 0 : run->notices_printed; i < count; i++) {
		uint64_t omitted = with_counts ? notices_omitted_after(run->notices, i) : 0;

		if (same_text(notices_get(run->notices, i)->id, run->unwanted_notice)) {
			run->notices_printed = MAX(run->notices_printed, i + 1);
			continue;
		}
		if (i == run->notices_printed) {
			autofree char *text = notice_text(run->notices, run->notices_printed++);

			print_message(text);
		}
		if (omitted > run->omitted_printed.items[i]) {
			autofree char *text = notice_omitted_text(run->notices, i);

			print_message(text);
			run->omitted_printed.items[i] = omitted;
		}
	}
}

void run_print_notices(struct run *run)
{
	uint64_t last = run->omitted_printed_at, now = clock_now();
	bool is_due = now - last >=
		      CLAMP(last - run->started, FIRST_OMITTED_INTERVAL, LONGEST_OMITTED_INTERVAL);

	print_notices(run, is_due);
	run->omitted_printed_at = is_due ? now : last;
}

void run_free(struct run *run)
{
	session_destroy(take(run->session));
	if (run->notices)
		print_notices(run, true);
	notices_destroy(take(run->notices));
	vec_free(&run->omitted_printed);
}

/* Reports events that have no samples for the same reason. A glob can match hundreds. */
static void report_silent(struct run *run, struct buffer *names, size_t count, const char *reason)
{
	if (count > SILENT_NAMES_MAX)
		buffer_printf(names, " and %zu more", count - SILENT_NAMES_MAX);
	if (count)
		notice_warning(run->notices, "events-silent", names->data, reason);
	buffer_clear(names);
}

/* Returns whether there was one. A live gauge that never had a sample has another cause. */
static bool explain_empty_gauges(struct run *run)
{
	bool found = false;

	for (uint32_t event = 0; event < profile_event_count(run->profile); event++) {
		const char *name = profile_event(run->profile, event)->name;

		if (!profile_gauge_is_empty(run->profile, event))
			continue;
		found = true;
		if (profile_event_samples(run->profile, event))
			notice_info(run->notices, "gauge-all-freed", name);
		else if (run->options->session.input)
			notice_info(run->notices, "gauge-saved-empty", name);
	}
	return found;
}

static bool has_samples(const struct profile *profile)
{
	for (uint32_t event = 0; event < profile_event_count(profile); event++)
		if (profile_event_samples(profile, event))
			return true;
	return false;
}

static void explain_silent_events(struct run *run, uint64_t samples)
{
	struct live *live = session_live(run->session);
	bool was_cleared = profile_history_from(run->profile) > 0;

	if (!explain_empty_gauges(run) && run->options->session.files.count == 1 &&
	    !has_samples(run->profile))
		notice_warning(run->notices, "file-has-no-samples", run->options->session.input);
	if (!live || (was_cleared && samples))
		return;

	autobuffer struct buffer names = {0};
	autofree char *last_reason = NULL;
	size_t count = 0;

	for (uint32_t event = 0; event < profile_event_count(run->profile); event++) {
		const char *name = profile_event(run->profile, event)->name;

		if (profile_event_samples(run->profile, event) || starts_with(name, CALLS_PREFIX))
			continue;

		autofree char *reason = live_explain_silence(live, name);

		if (!same_text(reason, last_reason)) {
			report_silent(run, &names, count, last_reason);
			count = 0;
			free(last_reason);
			last_reason = take(reason);
		}
		if (count++ < SILENT_NAMES_MAX)
			buffer_printf(&names, "%s%s", count > 1 ? ", " : "", name);
	}
	report_silent(run, &names, count, last_reason);
}

static void explain_losses(struct run *run, const uint64_t *losses)
{
	bool is_file = run->options->session.input;
	const char *fix = is_file ? "record again at a lower rate" : "lower the rate with -F or -c";
	struct session_status status;

	session_get_status(run->session, &status);
	if (losses[LOSS_KERNEL] && (is_file || status.live.ring_was_full))
		notice_warning(run->notices, "loss-ring-full", losses[LOSS_KERNEL], fix);
	else if (losses[LOSS_KERNEL])
		notice_warning(run->notices, "loss-discarded", losses[LOSS_KERNEL]);
	if (losses[LOSS_QUEUE])
		notice_warning(run->notices, "loss-queue-full", losses[LOSS_QUEUE], fix);
	if (losses[LOSS_THROTTLED])
		notice_warning(run->notices, "loss-throttled", losses[LOSS_THROTTLED], fix);
}

static void report_missed_time(struct run *run, const struct cpu_time *time)
{
	double missed = cpu_time_missed(time);

	if (missed > 0)
		notice_warning(run->notices, "cpu-time-missed", (int)rint(missed),
			       figure_duration(time->counted).text,
			       figure_duration(time->sampled).text);
}

static void explain_missing_scripts(const struct run *run)
{
	const struct script_coverage *scripts = profile_script_coverage(run->profile);

	if (run->options->query.folding.frames == FRAMES_NATIVE)
		return;
	for (enum script_status status = 0; status < SCRIPT_STATUS_COUNT; status++) {
		if (script_needs_remedy(scripts, status)) {
			autofree char *text =
				script_explain(scripts, status, !run->options->session.input);

			print_message(text);
		}
	}
}

/* Names the events that have weights but no count of samples. Returns whether all are such. */
static bool list_uncounted(const struct profile *profile, struct buffer *names)
{
	size_t count = 0;

	for (uint32_t event = 0; event < profile_event_count(profile); event++) {
		const struct event_info *info = profile_event(profile, event);

		if (info->is_uncounted && count++ < SILENT_NAMES_MAX)
			buffer_printf(names, "%s%s", count > 1 ? ", " : "", info->name);
	}
	if (count > SILENT_NAMES_MAX)
		buffer_printf(names, " and %zu more", count - SILENT_NAMES_MAX);
	return count && count == profile_event_count(profile);
}

void run_print_summary(struct run *run)
{
	const uint64_t *losses = profile_facts(run->profile)->losses;
	uint64_t whole = profile_status_count(run->profile, STACK_WHOLE);
	uint64_t joined = profile_status_count(run->profile, STACK_JOINED), cut = 0;
	autobuffer struct buffer reasons = {0}, uncounted = {0};
	bool has_only_weights = list_uncounted(run->profile, &uncounted);

	for (enum stack_status status = 0; status < STACK_STATUS_COUNT; status++) {
		uint64_t count = profile_status_count(run->profile, status);

		if (!count || !stack_is_cut(status))
			continue;
		buffer_printf(&reasons, "%s%s: %s", cut ? ", " : " (", stack_status_name(status),
			      figure_count(count).text);
		cut = add_saturating(cut, count);
	}

	uint64_t samples = add_saturating(whole + joined, cut);

	if (samples == INT64_MAX)
		notice_warning(run->notices, "sample-counts-saturated");
	explain_silent_events(run, samples);
	explain_weighted_cuts(run->profile, &run->options->query, run->notices);
	if (run->options->session.sampling.call_graph == CALL_GRAPH_FP && cut > whole)
		notice_warning(run->notices, "frame-pointer-stacks-cut");
	explain_losses(run, losses);
	report_missed_time(run, &profile_facts(run->profile)->cpu_time);
	print_notices(run, true);
	explain_missing_scripts(run);
	if (uncounted.size)
		fprintf(stderr, "stacktop: weights, but no count of samples, for %s\n",
			uncounted.data);
	if (has_only_weights)
		return;
	fprintf(stderr, "stacktop: %s samples, %s whole, %s joined, %s cut%s%s, %s lost\n",
		figure_count(samples).text, figure_count(whole).text, figure_count(joined).text,
		figure_count(cut).text, buffer_text(&reasons), cut ? ")" : "",
		figure_count(losses[LOSS_KERNEL] + losses[LOSS_QUEUE]).text);
}

int run_exit_status(struct run *run)
{
	struct session_status status;

	session_get_status(run->session, &status);
	return status.live.command_ended ? status.live.command_status : 0;
}
