/* stacktop diff: the screen or a report, comparing amounts; and the gate of --fail-above. */
#include "tui/cli/diff.h"

#include "core/format/report/changes.h"
#include "core/format/report/gate.h"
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
	if (snapshot->comparison.before.error.samples == 0)
		return error_new("the old profile has no samples to judge by; record it again");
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

static void explain_gate(const struct gate *gate, double limit)
{
	double noise = 100 * gate->total.noise / gate->total.before;
	autobuffer struct buffer text = {0};

	if (gate->uses_kernel_count)
		buffer_add_text(&text, "the samples miss part of the CPU time, so the gate goes by "
				       "the kernel's own count");
	else if (gate->verdict == GATE_UNDECIDED)
		buffer_printf(&text,
			      "the old profile lacks %.0f%% of its samples and the new one %.0f%%, "
			      "which could reverse the verdict; record both in the same way",
			      100 * gate->missing_before, 100 * gate->missing_now);
	else if (gate->verdict == GATE_EXCEEDED && isnan(gate->total.noise))
		buffer_add_text(&text,
				"the noise is not known, so the gate allows for none; compare "
				"two equal runs to see it");
	else if (gate->verdict != GATE_EXCEEDED && gate->total.before > 0 && noise > limit)
		buffer_printf(&text,
			      "the noise is %.0f%% of the old total, so a smaller regression "
			      "passes; record for longer, or with a higher -F",
			      ceil(noise));
	if (text.size)
		print_message(text.data);
}

int diff_judge(const struct options *options, const struct snapshot *snapshot)
{
	static const struct {
		const char *words;
		int status;
	} verdicts[] = {
		[GATE_WITHIN_LIMIT] = {"passed: the total grew by no more than", EXIT_SUCCESS},
		[GATE_WITHIN_NOISE] = {"passed, as noise may explain the growth beyond",
				       EXIT_SUCCESS},
		[GATE_EXCEEDED] = {"FAILED: the total grew by more than", EXIT_REGRESSION},
		[GATE_UNDECIDED] = {"cannot tell whether the total grew by more than",
				    EXIT_FAILURE},
	};
	autobuffer struct buffer line = {0};

	if (!options->fail_above_text)
		return EXIT_SUCCESS;

	struct gate gate = gate_judge(snapshot, options->fail_above);

	if (snapshot->comparison.reason == SINCE_NOT_SAID)
		print_message(
			"the gate compares totals, as for two runs of a command; for stretches "
			"of a service, add --compare rates");
	explain_gate(&gate, options->fail_above);
	buffer_printf(&line, "%s %g%%: ", verdicts[gate.verdict].words, options->fail_above);
	describe_change(snapshot, gate.total, &line);
	print_message(line.data);
	return verdicts[gate.verdict].status;
}

struct error *command_diff(struct options *options, int *status)
{
	if (!format_info(options->format)->compares)
		return error_usage("'diff' writes text, json or svg, and not %s",
				   format_info(options->format)->name);
	return (options->fail_above_text ? command_report : command_top)(options, status);
}
