/* For a run with --around: what one call of the function costs, by caller. */
#include "core/format/report/writers.h"
#include "core/profile/query/branch.h"

#define CALLERS_MAX 20
#define CELL_WIDTH 18

static void write_row(const struct snapshot *snapshot, uint32_t calls_column,
		      const struct branch *branch, const char *relation, FILE *out)
{
	uint64_t calls = branch->total[calls_column];
	autofree char *label = xasprintf("%s%s", relation, branch->function->name);

	if (!calls)
		return;
	fprintf(out, "%12s", figure_count(calls).text);
	for (uint32_t column = 0; column < snapshot->column_count; column++) {
		enum event_unit unit = snapshot->columns[column].unit;
		uint64_t weight = branch->total[column];

		if (column == calls_column)
			continue;
		if (unit == UNIT_EVENTS)
			fprintf(out, "%*.2f", CELL_WIDTH, (double)weight / (double)calls);
		else
			fprintf(out, "%*s", CELL_WIDTH, figure_weight(unit, weight / calls).text);
	}
	write_name_and_library(label, branch->function->library, out);
}

static void write_table(const struct snapshot *snapshot, uint32_t calls_column,
			const struct function *function, FILE *out)
{
	struct branch *root = branch_create(snapshot, function, TO_CALLERS);
	size_t count;
	struct branch *callers = branch_children(root, &count);

	fprintf(out, "\nPer call:\n%12s", "CALLS");
	for (uint32_t column = 0; column < snapshot->column_count; column++) {
		const char *name = snapshot->columns[column].event.name;

		name = starts_with(name, AROUND_PREFIX) ? "TIME" : name;
		if (column != calls_column)
			fprintf(out, "%*s", CELL_WIDTH, text_tail(name, CELL_WIDTH - 1));
	}
	write_name_and_library("FUNCTION", "LIBRARY", out);
	write_row(snapshot, calls_column, root, "", out);
	for (size_t i = 0; i < MIN(count, CALLERS_MAX); i++)
		write_row(snapshot, calls_column, &callers[i], "  called by ", out);
	if (count > CALLERS_MAX)
		fprintf(out, "%12s  and %zu more callers\n", "", count - CALLERS_MAX);
	branch_destroy(root);
}

void write_calls(const struct snapshot *snapshot, FILE *out)
{
	for (uint32_t column = 0; column < snapshot->column_count; column++)
		if (starts_with(snapshot->columns[column].event.name, CALLS_PREFIX))
			vec_each(function, &snapshot->functions)
				if (function->listed && function->self[column])
					write_table(snapshot, column, function, out);
}
