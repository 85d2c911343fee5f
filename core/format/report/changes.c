#include "core/format/report/changes.h"

const char *basis_name(enum comparison_basis basis)
{
	static const char *const names[] = {[BASIS_NONE] = "shares",
					    [BASIS_TOTALS] = "totals",
					    [BASIS_RATES] = "rates",
					    [BASIS_LEVELS] = "levels"};

	return names[basis];
}

const char *basis_reason_text(enum basis_reason reason)
{
	static const char *const texts[] = {
		[SINCE_ASKED] = "--compare says so",
		[SINCE_GAUGE] = "the event is what is still held",
		[SINCE_TWO_RUNS] = "both are whole runs of a command",
		[SINCE_TWO_STRETCHES] = "both are stretches of a longer run",
		[SINCE_ONE_STRETCH] = "one is a stretch of a longer run",
		[SINCE_RUN_AND_STRETCH] = "only one is a whole run of a command",
		[SINCE_PART_OF_TIME] = "only a part of the time is compared",
		[SINCE_NOT_SAID] = "neither is known to be a stretch of a longer run",
		[SINCE_NO_TIME] = "rates need the length of both, which is not known",
	};

	return texts[reason];
}

struct figure figure_compared(const struct snapshot *snapshot, double amount)
{
	const struct comparison *comparison = &snapshot->comparison;

	if (amount <= 0)
		return (struct figure){"0"};
	return (comparison->basis == BASIS_RATES ? figure_rate : figure_value)(comparison->unit,
									       amount);
}

struct figure figure_growth(const struct snapshot *snapshot, struct change change)
{
	double growth = change_growth(change);
	struct figure figure = {"="};

	if (fabs(growth) >= (snapshot->comparison.basis == BASIS_RATES ? 1e-9 : 0.5))
		snprintf(figure.text, sizeof(figure.text), "%c%.29s", growth > 0 ? '+' : '-',
			 figure_compared(snapshot, fabs(growth)).text);
	return figure;
}

struct figure figure_percent_change(struct change change)
{
	double percent = change_percent(change);
	struct figure figure = {"="};

	if (percent != 0 && (change.before == 0 || change.now == 0))
		snprintf(figure.text, sizeof(figure.text), percent > 0 ? "new" : "gone");
	else if (percent != 0)
		snprintf(figure.text, sizeof(figure.text),
			 percent < 999.95 ? "%+.1f%%"
			 : percent < 1e5  ? "%+.0f%%"
					  : "%+.0e%%",
			 percent);
	return figure;
}

void describe_change(const struct snapshot *snapshot, struct change change, struct buffer *line)
{
	buffer_printf(line, "%s -> %s", figure_compared(snapshot, change.before).text,
		      figure_compared(snapshot, change.now).text);
	if (change.now == change.before) {
		buffer_add_text(line, ": no change");
		return;
	}
	buffer_printf(line, ": %s (%s)", figure_growth(snapshot, change).text,
		      figure_percent_change(change).text);
	if (snapshot_judges_noise(snapshot) && change.noise > 0)
		buffer_printf(line, ", %s the noise of %s",
			      change_exceeds_noise(change) ? "beyond" : "within",
			      figure_compared(snapshot, change.noise).text);
}

static int largest_first(const void *left, const void *right)
{
	const struct changed_function *a = left, *b = right;

	return COMPARE(fabs(b->growth), fabs(a->growth))
		       ?: strcmp(a->function->name, b->function->name)
				  ?: COMPARE(a->function->id, b->function->id);
}

changed_functions find_changes(const struct snapshot *snapshot, bool by_total)
{
	changed_functions rows = {0};

	vec_each(function, &snapshot->functions) {
		const uint64_t *weights = by_total ? function->total : function->self;
		double growth = snapshot_compares_amounts(snapshot)
					? change_growth(snapshot_change(snapshot, weights))
					: snapshot_share_change(snapshot, weights);

		if (function->listed && growth != 0)
			vec_push(&rows, (struct changed_function){function, weights, growth});
	}
	vec_sort(&rows, largest_first);
	return rows;
}
