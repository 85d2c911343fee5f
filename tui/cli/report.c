/* stacktop report: samples or reads to the end, then writes one report or export. */
#include <libgen.h>
#include <sys/stat.h>

#include "core/model/wait.h"
#include "core/profile/query/missing_fields.h"
#include "core/profile/query/selection.h"
#include "tui/cli/annotate_command.h"
#include "tui/cli/commands.h"
#include "tui/cli/diff.h"
#include "tui/cli/file_events.h"
#include "tui/cli/run.h"
#include "tui/options/wait_flags.h"

static bool writes_to_stdout(const struct options *options)
{
	return !options->output || strcmp(options->output, "-") == 0;
}

static bool is_file(const char *path, const struct stat *file)
{
	struct stat other;

	return path && stat(path, &other) == 0 && other.st_dev == file->st_dev &&
	       other.st_ino == file->st_ino;
}

static bool is_input(const struct session_config *config, const struct stat *file)
{
	vec_each(path, &config->files)
		if (is_file(*path, file))
			return true;
	return is_file(config->base, file);
}

/* Checked before sampling, so that a long run is not wasted. */
static struct error *check_output(const struct options *options)
{
	struct stat existing;

	if (writes_to_stdout(options)) {
		if (format_info(options->format)->is_binary && isatty(STDOUT_FILENO))
			return error_usage("%s is binary; write it to a file with -o FILE",
					   format_info(options->format)->name);
		return NULL;
	}

	autofree char *path = xstrdup(options->output);
	bool exists = stat(path, &existing) == 0;

	if (exists && S_ISDIR(existing.st_mode))
		return error_errno(EISDIR, "cannot write %s", options->output);
	if (exists && S_ISREG(existing.st_mode) && is_input(&options->session, &existing))
		return error_usage("-o would overwrite the profile %s; choose another name",
				   options->output);
	if (access(exists && !S_ISREG(existing.st_mode) ? path : dirname(path), W_OK) != 0)
		return error_errno(errno, "cannot write %s", options->output);
	return NULL;
}

/* Any other unknown extension is taken to mean text. */
static void warn_if_named_as_other_kind(const struct options *options, struct notices *notices)
{
	static const char *const extensions[] = {".html", ".htm", ".png",  ".jpg", ".pdf",
						 ".svgz", ".pb",  ".prof", ".gz",  NULL};

	if (options->format == FORMAT_TEXT && ends_with_any(options->output ?: "", extensions))
		notice_warning(notices, "text-named-as-other", options->output);
}

static struct error *choose_event(struct run *run, struct query *query)
{
	const struct session_config *config = &run->options->session;
	const struct format_info *format = format_info(run->options->format);
	uint32_t count = (uint32_t)profile_event_count(run->profile);
	autobuffer struct buffer known = {0};

	query->other_events = !format->one_event;
	for (uint32_t event = count; event-- > 0;)
		if (profile_event_samples(run->profile, event))
			query->event = event;

	/* Show an event of --around if -e names it first. Each prefix has only one event. */
	const char *first = config->sampling.events.count ? config->sampling.events.items[0] : "";
	const char *prefix = starts_with(first, AROUND_PREFIX) ? AROUND_PREFIX : CALLS_PREFIX;

	for (uint32_t event = 0; event < count && starts_with(first, prefix); event++)
		if (starts_with(profile_event(run->profile, event)->name, prefix))
			query->event = event;
	if (config->input)
		TRY(choose_file_events(&config->sampling, run->profile, query));
	if ((query->events.count ?: count) > 1 && (format->one_event || query->by_amount)) {
		list_events(run->profile, &known);
		notice_info(run->notices, "format-shows-one-event",
			    query->by_amount ? "diff" : format->name,
			    profile_event(run->profile, query->event)->name, buffer_text(&known));
	}
	return NULL;
}

static bool lists_a_function(const struct snapshot *snapshot)
{
	vec_each(function, &snapshot->functions)
		if (function->listed)
			return true;
	return false;
}

static void explain_no_match(struct notices *notices, const struct snapshot *snapshot)
{
	if (!snapshot->unfiltered_samples && snapshot_is_gauge(snapshot))
		notice_warning(notices, "window-holds-nothing", snapshot->facts.duration);
	else if (!snapshot->unfiltered_samples)
		notice_warning(notices, "window-has-no-samples", snapshot->facts.duration);
	else if (!snapshot->columns[0].samples)
		notice_warning(notices, "filters-match-nothing", snapshot->unfiltered_samples);
	else if (snapshot->query.dso && !lists_a_function(snapshot))
		notice_warning(notices, "library-is-hidden");
}

/* Explains an empty or misleading result. run_print_summary covers events with no samples. */
static void explain_result(struct run *run, const struct query *query)
{
	bool needs_check = query_filters(query) || query->window.from || query->window.to ||
			   query->window.length || query->weight == WEIGH_LABEL ||
			   query->by == BY_LABEL || query->compare;

	if (!needs_check || query->event >= profile_event_count(run->profile) ||
	    !profile_event_samples(run->profile, query->event) ||
	    profile_gauge_is_empty(run->profile, query->event))
		return;

	struct snapshot *snapshot = profile_snapshot(run->profile, query);

	explain_no_match(run->notices, snapshot);
	snapshot_explain_fields(snapshot, true, run->notices);
	snapshot_explain_baseline(snapshot, run->notices);
	snapshot_destroy(snapshot);
}

static struct error *write_report(struct run *run, int *status)
{
	struct options *options = run->options;
	bool is_diff = options->command == COMMAND_DIFF;

	TRY(choose_event(run, &options->query));
	if (options->session.input)
		TRY(check_file_wait_flags(&options->query, run->profile));
	if (options->query.folding.frames == FRAMES_DEFAULT)
		options->query.folding.frames = format_frames(options->format);

	cleanup(export_free) struct export_data data =
		export_prepare(run->profile, &options->query, options->format);

	if (is_diff)
		TRY(diff_check(options, data.snapshot));
	if (options->command == COMMAND_ANNOTATE)
		TRY(annotate_report(run, &data));

	struct error *error = writes_to_stdout(options)
				      ? export_write(&data, stdout)
				      : export_write_file(&data, options->output, run->notices);

	if (!error || is_closed_pipe(error))
		explain_result(run, &options->query);
	if (!error && options->session.input && options->query.wakers &&
	    !profile_has_label(run->profile, LABEL_KEY_WAKER))
		print_message(
			"the file has no wakers; 'stacktop record -e off-cpu --wakers' saves them");
	if (!error)
		run_print_summary(run);

	/* The verdict is the last line, and a reader that leaves early does not change it. */
	if (is_diff && (!error || is_closed_pipe(error)))
		*status = diff_judge(options, data.snapshot);
	return error;
}

struct error *command_report(struct options *options, int *status)
{
	cleanup(run_free) struct run run = {0};

	TRY(check_output(options));
	if (writes_to_stdout(options))
		options->session.target.command_fds[STDOUT_FILENO] = STDERR_FILENO;
	run_hold_signals(options);
	TRY(run_start(options, &run));
	warn_if_named_as_other_kind(options, run.notices);
	if (options->session.base && !format_info(options->format)->compares)
		notice_warning(run.notices, "baseline-ignored");

	struct error *failure = run_wait(&run, true);
	bool has_samples = false;

	for (uint32_t event = 0; event < profile_event_count(run.profile); event++)
		has_samples |= profile_event_samples(run.profile, event) > 0;

	/* Report a failed live run's samples, but not a damaged file's: those may be wrong. */
	if (failure && (options->session.input || !has_samples))
		return failure;
	*status = run_exit_status(&run);
	return error_first(failure, write_report(&run, status));
}
