/* stacktop diff: the screen or a report, comparing amounts; and the gate of --fail-above. */
#include "tui/cli/diff.h"

#include "core/format/report/changes.h"
#include "tui/cli/commands.h"
#include "tui/cli/run.h"

#define EXIT_REGRESSION 3

/* A gate that passes for lack of data would hide every regression. */
static struct error *check_gate(const struct snapshot *snapshot)
{
	struct change total = snapshot_total_change(snapshot);

	if (snapshot->comparison.reason == SINCE_RUN_AND_STRETCH)
		return error_new(
			"one profile is a whole run of a command, and the other was stopped "
			"or cut off before its end; record it again, or choose with "
			"--compare totals or --compare rates");
	if (snapshot_is_gauge(snapshot))
		return NULL;
	if (!snapshot->unfiltered_samples)
		return error_new("the new profile has no samples to judge; record for longer");
	if (total.before == 0 && total.now == 0)
		return error_new("no sample of either profile passes the filters, so there is "
				 "nothing to judge; check them with 'stacktop report'");
	return NULL;
}

static struct error *check_time(const struct options *options, const char *path,
				const struct compared_side *side)
{
	const struct time_window *window = &options->query.window;
	bool has_window = window->from || window->to || window->length;

	if (has_window && !side->facts.duration)
		return error_new(
			"the samples of %s have no times; leave out --from, --to and --window",
			path);
	if (has_window && !side->length)
		return error_new("%s ends at %.1f s, before that span", path,
				 to_seconds(side->facts.duration));
	if (options->query.basis == BASIS_RATES && !side->length)
		return error_new("%s does not say how long it is, so it has no rates", path);
	return NULL;
}

struct error *diff_check(const struct options *options, const struct snapshot *snapshot)
{
	const struct comparison *comparison = &snapshot->comparison;

	if (!snapshot_baseline(snapshot) || !*snapshot->columns[0].event.name ||
	    !*snapshot->columns[snapshot_baseline(snapshot)].event.name)
		return error_new("%s holds no samples", *snapshot->columns[0].event.name
								? options->session.base
								: options->session.input);
	if (comparison->basis == BASIS_NONE)
		return error_new(
			"the amounts of %s in %s and of %s in %s cannot be compared; choose an "
			"event of both with -e, or compare shares with 'stacktop report NEW --base "
			"OLD'",
			snapshot->columns[snapshot_baseline(snapshot)].event.name,
			options->session.base, snapshot->columns[0].event.name,
			options->session.input);
	TRY(check_time(options, options->session.base, &comparison->before));
	TRY(check_time(options, options->session.input, &comparison->now));
	return options->fail_above_text ? check_gate(snapshot) : NULL;
}

static const char *verdict_on(struct change total, double limit)
{
	if (change_percent(total) <= limit)
		return "passed: the total grew by no more than";
	return change_exceeds_noise(total) ? NULL
					   : "passed, as noise may explain the growth beyond";
}

int diff_judge(const struct options *options, const struct snapshot *snapshot)
{
	struct change total = snapshot_total_change(snapshot);
	const char *passed = verdict_on(total, options->fail_above);
	autobuffer struct buffer line = {0};

	if (!options->fail_above_text)
		return EXIT_SUCCESS;
	if (passed && total.before > 0 && 100 * total.noise / total.before > options->fail_above) {
		autofree char *warning = xasprintf(
			"the noise is %.0f%% of the old total, so a smaller regression passes; "
			"record for longer, or with a higher -F",
			ceil(100 * total.noise / total.before));

		print_message(warning);
	}
	buffer_printf(&line, "%s %g%%: ", passed ?: "FAILED: the total grew by more than",
		      options->fail_above);
	describe_change(snapshot, total, &line);
	print_message(line.data);
	return passed ? EXIT_SUCCESS : EXIT_REGRESSION;
}

struct error *command_diff(struct options *options, int *status)
{
	if (!format_info(options->format)->compares)
		return error_usage("'diff' writes text, json or svg, and not %s",
				   format_info(options->format)->name);
	return (options->fail_above_text ? command_report : command_top)(options, status);
}
