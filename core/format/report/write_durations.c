/* The text report's table of waits: how long single ones took, by caller. */
#include "core/format/report/write_durations.h"

#include "core/format/report/writers.h"

#define ROWS_MAX 20

static struct figure mark_estimate(const struct duration_row *row, struct figure exact)
{
	struct figure figure;

	snprintf(figure.text, sizeof(figure.text), "%s%.30s",
		 row->unmeasured && !row->is_call ? "~" : "", exact.text);
	return figure;
}

struct figure figure_duration_count(const struct duration_row *row)
{
	return mark_estimate(row, figure_count(row->count));
}

struct figure figure_percentile(const struct duration_row *row, uint64_t duration)
{
	return duration ? mark_estimate(row, figure_duration(duration)) : (struct figure){"-"};
}

struct figure figure_longest(const struct duration_row *row)
{
	return row->max ? figure_duration(row->max) : (struct figure){"-"};
}

static void write_row(const struct duration_row *row, FILE *out)
{
	fprintf(out, "%10s %8s %8s %8s %8s  %-10s  %s", figure_duration_count(row).text,
		figure_duration(row->total).text, figure_percentile(row, row->median).text,
		figure_percentile(row, row->p99).text, figure_longest(row).text,
		duration_row_kind(row) ?: "-", row->function->name);
	if (row->caller)
		fprintf(out, " in %s", row->caller->name);
	fputc('\n', out);
}

/* The calls of --around are in write_calls' table. */
void write_durations(const struct snapshot *snapshot, FILE *out)
{
	cleanup(duration_rows_free) duration_rows rows =
		duration_rows_of(snapshot, DURATIONS_BY_MAX);
	size_t waits = 0;
	bool has_estimates = false;

	vec_each(row, &rows) {
		if (row->is_call || ++waits > row_limit(snapshot, ROWS_MAX))
			continue;
		if (waits == 1)
			fprintf(out,
				"\nPer wait, longest first:\n%10s %8s %8s %8s %8s  %-10s  %s\n",
				"WAITS", "TOTAL", "MEDIAN", "P99", "MAX", "REASON", "FUNCTION");
		write_row(row, out);
		has_estimates |= row->unmeasured > 0;
	}
	if (waits > row_limit(snapshot, ROWS_MAX))
		fprintf(out, "%10s  and %zu more; --format json has them all\n", "",
			waits - row_limit(snapshot, ROWS_MAX));
	if (has_estimates)
		fputs(ESTIMATE_NOTE "\n", out);
	if (rows.count && durations_lost_stacks(snapshot))
		fputs(MERGED_NOTE "\n", out);
}
