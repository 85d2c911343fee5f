/* The text report's table for --around: what one call of the function costs, by caller. */
#include "core/format/report/write_durations.h"
#include "core/format/report/writers.h"
#include "core/profile/query/call_costs.h"

#define TABLES_MAX 20
#define CALLERS_MAX 20
#define COUNT_WIDTH 12
#define CELL_WIDTH 18
#define TIME_WIDTH 9

struct call_table {
	const struct snapshot *snapshot;
	const struct function *function;
	bool shows_timed, shows_durations;
	FILE *out;
};

static int cell_width(const struct event_info *event)
{
	return call_role_of(event) == CALL_TIME ? TIME_WIDTH + 1 : CELL_WIDTH;
}

static void write_mean(const struct snapshot *snapshot, const struct call_cost *cost,
		       uint32_t column, FILE *out)
{
	const struct column *shown = &snapshot->columns[column];
	enum event_unit unit =
		call_role_of(&shown->event) == CALL_TIME ? shown->event.unit : shown->unit;
	int width = cell_width(&shown->event);
	double mean;

	if (!call_cost_mean(snapshot, cost, column, &mean))
		fprintf(out, "%*s", width, "-");
	else if (unit == UNIT_EVENTS)
		fprintf(out, mean < 1e12 ? "%*.2f" : "%*.2e", width, mean);
	else
		fprintf(out, "%*s", width, figure_value(unit, mean).text);
}

static void write_spread(const struct call_table *table, const struct function *caller)
{
	cleanup(duration_row_free) struct duration_row row =
		durations_of_calls(table->snapshot, table->function, caller);

	fprintf(table->out, "%*s%*s%*s", TIME_WIDTH, figure_percentile(&row, row.median).text,
		TIME_WIDTH, figure_percentile(&row, row.p99).text, TIME_WIDTH,
		figure_longest(&row).text);
}

static void write_row(const struct call_table *table, const struct caller_cost *row, bool is_caller)
{
	const struct snapshot *snapshot = table->snapshot;
	autofree char *label =
		xasprintf("%s%s", is_caller ? "  called by " : "", row->function->name);

	fprintf(table->out, "%*s", COUNT_WIDTH, figure_count(row->cost.calls).text);
	if (table->shows_timed)
		fprintf(table->out, "%*s", COUNT_WIDTH, figure_count(row->cost.timed).text);
	for (uint32_t column = 0; column < snapshot->column_count; column++) {
		enum call_role role = call_role_of(&snapshot->columns[column].event);

		if (role != CALL_COUNT)
			write_mean(snapshot, &row->cost, column, table->out);
		if (role == CALL_TIME && table->shows_durations)
			write_spread(table, is_caller ? row->function : NULL);
	}
	write_name_and_library(label, row->function->library_label, table->out);
}

static void write_titles(const struct call_table *table)
{
	FILE *out = table->out;

	fprintf(out, "\nPer call%s:\n%*s", table->shows_timed ? " that was timed" : "", COUNT_WIDTH,
		"CALLS");
	if (table->shows_timed)
		fprintf(out, "%*s", COUNT_WIDTH, "TIMED");
	for (uint32_t column = 0; column < table->snapshot->column_count; column++) {
		const struct event_info *event = &table->snapshot->columns[column].event;
		enum call_role role = call_role_of(event);
		const char *name = role == CALL_TIME ? "MEAN" : event->name;

		if (role != CALL_COUNT)
			fprintf(out, "%*s", cell_width(event), text_tail(name, CELL_WIDTH - 1));
		if (role == CALL_TIME && table->shows_durations)
			fprintf(out, "%*s%*s%*s", TIME_WIDTH, "MEDIAN", TIME_WIDTH, "P99",
				TIME_WIDTH, "MAX");
	}
	write_name_and_library("FUNCTION", "LIBRARY", out);
}

static void write_table(const struct snapshot *snapshot, const caller_costs *rows, FILE *out)
{
	const struct function *function = rows->items[0].function;
	cleanup(duration_row_free) struct duration_row calls =
		durations_of_calls(snapshot, function, NULL);
	struct call_table table = {snapshot, function, .shows_durations = calls.bins.count,
				   .out = out};

	vec_each(row, rows)
		table.shows_timed |= row->cost.timed != row->cost.calls;
	write_titles(&table);
	for (size_t i = 0; i < MIN(rows->count, 1 + row_limit(snapshot, CALLERS_MAX)); i++)
		write_row(&table, &rows->items[i], i > 0);
	if (rows->count > 1 + row_limit(snapshot, CALLERS_MAX))
		fprintf(out, "%*s  and %zu more callers\n", COUNT_WIDTH, "",
			rows->count - 1 - row_limit(snapshot, CALLERS_MAX));

	/* Rounding cannot explain so large a difference. */
	if (duration_row_sum(&calls) > 1.1 * (double)calls.total)
		fputs("It calls itself: MEDIAN, P99 and MAX include the nested calls, and MEAN "
		      "does "
		      "not.\n",
		      out);
}

struct called_function {
	const struct function *function;
	uint64_t calls;
};

static int most_called_first(const void *left, const void *right)
{
	const struct called_function *a = left, *b = right;

	return COMPARE(b->calls, a->calls) ?: COMPARE(a->function, b->function);
}

void write_calls(const struct snapshot *snapshot, FILE *out)
{
	autovec VEC(struct called_function) called = {0};

	if (!snapshot->call_costs.count)
		return;
	vec_each(function, &snapshot->functions) {
		uint64_t calls = call_count_of(snapshot, function);

		if (function->listed && function->kind != CODE_MARK && calls)
			vec_push(&called, (struct called_function){function, calls});
	}
	if (called.count > row_limit(snapshot, TABLES_MAX))
		vec_sort(&called, most_called_first);
	for (size_t i = 0; i < MIN(called.count, row_limit(snapshot, TABLES_MAX)); i++) {
		autovec caller_costs rows = call_costs_of(snapshot, called.items[i].function);

		if (rows.count)
			write_table(snapshot, &rows, out);
	}
	if (called.count > row_limit(snapshot, TABLES_MAX))
		fprintf(out,
			"\nOnly the %zu most called of %zu functions have a table; --focus selects "
			"others.\n",
			row_limit(snapshot, TABLES_MAX), called.count);
}
