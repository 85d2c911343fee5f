/* The text report's table for --around: what one call of the function costs, by caller. */
#include "core/format/report/writers.h"
#include "core/profile/query/call_costs.h"

#define CALLERS_MAX 20
#define COUNT_WIDTH 12
#define CELL_WIDTH 18

static void write_mean(const struct snapshot *snapshot, const struct call_cost *cost,
		       uint32_t column, FILE *out)
{
	const struct column *shown = &snapshot->columns[column];
	enum event_unit unit =
		call_role_of(&shown->event) == CALL_TIME ? shown->event.unit : shown->unit;
	double mean;

	if (!call_cost_mean(snapshot, cost, column, &mean))
		fprintf(out, "%*s", CELL_WIDTH, "-");
	else if (unit == UNIT_EVENTS)
		fprintf(out, mean < 1e12 ? "%*.2f" : "%*.2e", CELL_WIDTH, mean);
	else
		fprintf(out, "%*s", CELL_WIDTH, figure_value(unit, mean).text);
}

static void write_row(const struct snapshot *snapshot, const struct caller_cost *row,
		      const char *relation, bool shows_timed, FILE *out)
{
	autofree char *label = xasprintf("%s%s", relation, row->function->name);

	fprintf(out, "%*s", COUNT_WIDTH, figure_count(row->cost.calls).text);
	if (shows_timed)
		fprintf(out, "%*s", COUNT_WIDTH, figure_count(row->cost.timed).text);
	for (uint32_t column = 0; column < snapshot->column_count; column++)
		if (call_role_of(&snapshot->columns[column].event) != CALL_COUNT)
			write_mean(snapshot, &row->cost, column, out);
	write_name_and_library(label, row->function->library_label, out);
}

static void write_table(const struct snapshot *snapshot, const caller_costs *rows, FILE *out)
{
	bool shows_timed = false;

	vec_each(row, rows)
		shows_timed |= row->cost.timed != row->cost.calls;
	fprintf(out, "\nPer call%s:\n%*s", shows_timed ? " that was timed" : "", COUNT_WIDTH,
		"CALLS");
	if (shows_timed)
		fprintf(out, "%*s", COUNT_WIDTH, "TIMED");
	for (uint32_t column = 0; column < snapshot->column_count; column++) {
		const struct event_info *event = &snapshot->columns[column].event;
		const char *name = call_role_of(event) == CALL_TIME ? "TIME" : event->name;

		if (call_role_of(event) != CALL_COUNT)
			fprintf(out, "%*s", CELL_WIDTH, text_tail(name, CELL_WIDTH - 1));
	}
	write_name_and_library("FUNCTION", "LIBRARY", out);
	for (size_t i = 0; i < MIN(rows->count, 1 + CALLERS_MAX); i++)
		write_row(snapshot, &rows->items[i], i ? "  called by " : "", shows_timed, out);
	if (rows->count > 1 + CALLERS_MAX)
		fprintf(out, "%*s  and %zu more callers\n", COUNT_WIDTH, "",
			rows->count - 1 - CALLERS_MAX);
}

void write_calls(const struct snapshot *snapshot, FILE *out)
{
	if (!snapshot->call_costs.count)
		return;
	vec_each(function, &snapshot->functions) {
		autovec caller_costs rows = call_costs_of(snapshot, function);

		if (function->listed && function->kind != CODE_MARK && rows.count)
			write_table(snapshot, &rows, out);
	}
}
