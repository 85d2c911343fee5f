/* The default report: the hot functions, the hottest with their callers, each event in columns. */
#include <ctype.h>

#include "core/format/report/changes.h"
#include "core/profile/query/branch.h"
#include "core/profile/query/grouping.h"
#include "core/profile/query/processes/thread_weights.h"
#include "core/profile/query/waits/wait_reasons.h"

#define FUNCTIONS_MAX 50
#define FUNCTIONS_WITH_CALLERS 10
#define GROUPS_MAX 15
#define CALLER_DEPTH_MAX 16

/* A caller is shown if it has this percentage of the total and this fraction of its function. */
#define CALLER_SHARE_MIN 0.5
#define CALLER_PART_MIN 0.05

/* A share takes 8 characters, so an event's two take 16. */
#define EVENT_WIDTH 16

/* Memory has its amount after those. */
#define AMOUNT_WIDTH 12

/* Of each of the two parts of `wall`, and of a name that a reason follows. */
#define PART_WIDTH 10
#define WAIT_NAME_WIDTH 24

/* Of a library with a hot line after it, where a process follows. */
#define ORIGIN_WIDTH 44

static const char *const group_titles[] = {
	[BY_COMM] = "COMMAND", [BY_PID] = "PROCESS", [BY_TID] = "THREAD",
	[BY_CPU] = "CPU",      [BY_LABEL] = "FIELD", [BY_NOTHING] = "ROOT"};

static void write_group_title(const struct query *query, FILE *out)
{
	bool has_own_key = query->by == BY_LABEL && !starts_with(query->by_label, LABEL_KEY_FIELD);

	fputs("  ", out);
	for (const char *at = has_own_key ? query->by_label : group_titles[query->by]; *at; at++)
		fputc(toupper(*at), out);
	fputc('\n', out);
}

struct text_row {
	const struct function *function;
	const uint64_t *weights; /* by column */
	double share, tie_break; /* the sort keys */
};

typedef VEC(struct text_row) row_list;

/* The largest share in any column, so that what is hot in only the second event shows too. */
static double peak_share(const struct snapshot *snapshot, const uint64_t *weights)
{
	double largest = 0;

	for (uint32_t column = 0; column < snapshot->column_count; column++)
		largest = MAX(largest, snapshot_share(snapshot, column, weights[column]));
	return largest;
}

static int hottest_first(const void *left, const void *right)
{
	const struct text_row *a = left, *b = right;

	return COMPARE(b->share, a->share)
		       ?: COMPARE(b->tie_break, a->tie_break)
		       ?: strcmp(a->function->name, b->function->name)
				  ?: COMPARE(a->function->id, b->function->id);
}

static void write_share(const struct snapshot *snapshot, uint32_t column, const uint64_t *weights,
			FILE *out)
{
	fprintf(out, "%7.1f%%", snapshot_share(snapshot, column, weights[column]));
}

static int amount_width(const struct snapshot *snapshot, uint32_t column)
{
	return snapshot->columns[column].unit == UNIT_BYTES ? AMOUNT_WIDTH : 0;
}

static void write_total(const struct snapshot *snapshot, uint32_t column, const uint64_t *totals,
			FILE *out)
{
	write_share(snapshot, column, totals, out);
	if (amount_width(snapshot, column))
		write_amount(&snapshot->columns[column], totals[column], AMOUNT_WIDTH, out);
}

static void write_parts(const struct snapshot *snapshot, const uint64_t *weights, FILE *out)
{
	const struct wait_summary *waits = &snapshot->waits;

	if (!waits->running)
		return;
	write_amount(&snapshot->columns[waits->column], weights[waits->running], PART_WIDTH, out);
	write_amount(&snapshot->columns[waits->column], weights[waits->waiting], PART_WIDTH, out);
}

static void write_name_and_reason(const char *name, const char *reason, const char *library,
				  FILE *out)
{
	autofree char *both = NULL;

	/* Outside its column, a reason could pass for a part of the name. */
	if (reason && strlen(name) > WAIT_NAME_WIDTH)
		both = xasprintf("%s (%s)", name, reason);
	else if (reason)
		both = xasprintf("%-*s  %s", WAIT_NAME_WIDTH, name, reason);
	write_name_and_library(both ?: name, library, out);
}

static void write_titles(const struct snapshot *snapshot, bool of_groups, FILE *out)
{
	fputc('\n', out);
	if (snapshot->column_count > 1) {
		for (uint32_t column = 0; column < snapshot->column_count; column++) {
			autofree char *title = column_title(snapshot, column, EVENT_WIDTH - 1);

			fprintf(out, "%*s", EVENT_WIDTH + amount_width(snapshot, column), title);
		}
		fputc('\n', out);
	}
	for (uint32_t column = 0; column < snapshot->column_count; column++) {
		int amount = amount_width(snapshot, column);

		fprintf(out, "%8s%8s%*s",
			!of_groups ? "SELF"
			: amount   ? ""
				   : "WEIGHT",
			"TOTAL", amount, amount ? amount_title(&snapshot->columns[column]) : "");
	}
	if (snapshot->waits.running)
		fprintf(out, "%*s%*s", PART_WIDTH, "RUNNING", PART_WIDTH, "WAITING");
}

static void write_groups(const struct snapshot *snapshot, FILE *out)
{
	const struct node *nodes = snapshot->nodes.items;
	size_t limit = row_limit(snapshot, GROUPS_MAX);
	autovec row_list rows = {0};

	for (uint32_t node = nodes[ROOT_NODE].first_child; node; node = nodes[node].next_sibling) {
		const struct function *group = node_function(snapshot, node);
		const uint64_t *weights = node_totals(snapshot, node);

		if (group->is_root)
			vec_push(&rows,
				 (struct text_row){group, weights, peak_share(snapshot, weights)});
	}
	if (rows.count < (snapshot->query.by == BY_COMM ? 2 : 1))
		return;
	vec_sort(&rows, hottest_first);
	write_titles(snapshot, true, out);
	write_group_title(&snapshot->query, out);
	for (size_t i = 0; i < MIN(rows.count, limit); i++) {
		for (uint32_t column = 0; column < snapshot->column_count; column++) {
			const uint64_t *weights = rows.items[i].weights;
			struct figure amount =
				figure_weight(&snapshot->columns[column], weights[column]);

			fprintf(out, "%8s", amount_width(snapshot, column) ? "" : amount.text);
			write_total(snapshot, column, weights, out);
		}
		write_parts(snapshot, rows.items[i].weights, out);
		write_name_and_library(rows.items[i].function->name, "", out);
	}
	if (rows.count > limit)
		fprintf(out, "%*s  and %zu more\n", (int)snapshot->column_count * EVENT_WIDTH, "",
			rows.count - limit);
}

struct caller_printer {
	const struct snapshot *snapshot;
	double threshold;
	bool is_mixed; /* the function waited for several reasons */
	struct buffer indent;
	FILE *out;
};

static bool is_shown(const struct caller_printer *printer, const struct branch *caller)
{
	return peak_share(printer->snapshot, caller->total) >= printer->threshold;
}

static void write_caller(struct caller_printer *printer, const struct branch *caller,
			 const char *connector, bool is_truncated)
{
	const struct function *function = caller->function;
	const char *relation = caller->inlined ? "inlined in " : "called by ";

	if (function->is_root)
		relation = starts_with(function->name, CUT_PREFIX) ? "" : "in ";

	autofree char *label = xasprintf("%s%s%s%s%s", buffer_text(&printer->indent), connector,
					 relation, function->name, is_truncated ? " ..." : "");

	for (uint32_t column = 0; column < printer->snapshot->column_count; column++) {
		fprintf(printer->out, "%8s", "");
		write_total(printer->snapshot, column, caller->total, printer->out);
	}
	write_parts(printer->snapshot, caller->total, printer->out);

	/* Where the callers part, so may the reasons. */
	autofree char *reason = printer->is_mixed && *connector
					? reason_of_branch(printer->snapshot, caller)
					: NULL;
	autofree char *origin = library_and_line(printer->snapshot, function->library_label,
						 branch_hot_line(printer->snapshot, caller));

	write_name_and_reason(label, reason, origin, printer->out);
}

/* Indents only where there are several callers, so a long chain stays in one column. */
static void write_callers(struct caller_printer *printer, struct branch *branch, uint32_t depth)
{
	size_t count, shown = 0, indent = printer->indent.size;
	struct branch *callers = branch_children(branch, &count);

	for (size_t i = 0; i < count; i++)
		shown += is_shown(printer, &callers[i]);

	bool has_several = shown > 1, at_limit = depth == CALLER_DEPTH_MAX;

	for (struct branch *caller = callers; shown; caller++) {
		if (!is_shown(printer, caller))
			continue;
		shown--;
		write_caller(printer, caller, !has_several ? "" : (shown ? "|- " : "`- "),
			     at_limit && caller->has_children);
		if (at_limit)
			continue;
		buffer_add_text(&printer->indent, !has_several ? "" : (shown ? "|  " : "   "));
		write_callers(printer, caller, depth + 1);
		printer->indent.data[printer->indent.size = indent] = '\0';
	}
}

static void write_caller_tree(const struct snapshot *snapshot, const struct function *function,
			      bool is_mixed, FILE *out)
{
	struct branch *root = branch_create(snapshot, function, TO_CALLERS);
	struct caller_printer printer = {
		.snapshot = snapshot,
		.threshold = MAX(CALLER_SHARE_MIN,
				 CALLER_PART_MIN * peak_share(snapshot, function->total)),
		.is_mixed = is_mixed,
		.out = out,
	};

	buffer_add_text(&printer.indent, "  ");
	write_callers(&printer, root, 1);
	buffer_free(&printer.indent);
	branch_destroy(root);
}

/* A function's library, hot line and main process, or for NULL their titles. Free it. */
static char *origin_of(const struct snapshot *snapshot, const struct function *function)
{
	autofree char *place = function ? library_and_line(snapshot, function->library_label,
							   function_hot_line(snapshot, function))
					: library_and_line_titles(snapshot);
	int width = snapshot_has_lines(snapshot) ? ORIGIN_WIDTH : LIBRARY_WIDTH;

	if (!snapshot_has_several_processes(snapshot))
		return take(place);
	if (!function)
		return xasprintf("%-*s  PROCESS", width, place);

	struct main_process process = main_process_of(snapshot, function, false);
	autofree char *text = main_process_text(&process, SIZE_MAX);

	return *text ? xasprintf("%-*s  %s", width, place, text) : take(place);
}

static void write_functions(const struct snapshot *snapshot, FILE *out)
{
	size_t limit = row_limit(snapshot, FUNCTIONS_MAX);
	autovec row_list rows = {0};

	vec_each(function, &snapshot->functions)
		if (function->listed && (peak_share(snapshot, function->self) > 0 ||
					 peak_share(snapshot, function->total) >= CALLER_SHARE_MIN))
			vec_push(&rows, (struct text_row){function, NULL,
							  peak_share(snapshot, function->self),
							  peak_share(snapshot, function->total)});
	if (!rows.count)
		return;
	vec_sort(&rows, hottest_first);

	autofree char *titles = origin_of(snapshot, NULL);

	write_titles(snapshot, false, out);
	write_name_and_reason("FUNCTION", snapshot->waits.reasons ? "REASON" : NULL, titles, out);
	for (size_t i = 0; i < MIN(rows.count, limit); i++) {
		const struct function *function = rows.items[i].function;
		autofree char *reason = reason_of_function(snapshot, function);
		autofree char *origin = origin_of(snapshot, function);

		for (uint32_t column = 0; column < snapshot->column_count; column++) {
			write_share(snapshot, column, function->self, out);
			write_total(snapshot, column, function->total, out);
		}
		write_parts(snapshot, function->total, out);
		write_name_and_reason(function->name, reason, origin, out);
		if (i == 0 ||
		    (i < FUNCTIONS_WITH_CALLERS && rows.items[i].share >= CALLER_SHARE_MIN)) {
			write_caller_tree(snapshot, function,
					  reason && starts_with(reason, MIXED_REASONS), out);
			fputc('\n', out);
		}
	}
	if (rows.count > limit)
		fprintf(out, "\nThese are the hottest %zu of %zu functions; --limit shows more.\n",
			limit, rows.count);
}

void write_text(const struct snapshot *snapshot, FILE *out)
{
	if (snapshot_baseline(snapshot)) {
		(snapshot_judges_noise(snapshot) ? write_diff : write_base)(snapshot, out);
		return;
	}
	write_heading(snapshot, out);
	write_calls(snapshot, out);
	write_wakers(snapshot, out);
	write_durations(snapshot, out);
	write_groups(snapshot, out);
	write_functions(snapshot, out);

	size_t wanted = 0;

	for (uint32_t event = 0; event < snapshot->events.count; event++)
		wanted += query_has_event(&snapshot->query, event);
	if (wanted > snapshot->column_count)
		fprintf(out, "\n%zu more events do not fit; choose among them with -e.\n",
			wanted - snapshot->column_count);
}
