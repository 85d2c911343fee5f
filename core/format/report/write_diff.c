/* The text of stacktop diff: the changes in amount that sampling cannot explain, largest first. */
#include "core/format/report/changes.h"

#define ROWS_MAX 25
#define AMOUNT_WIDTH 11
#define PERCENT_WIDTH 9

static void write_side(const struct snapshot *snapshot, const char *name,
		       const struct compared_side *side, uint32_t column, FILE *out)
{
	autobuffer struct buffer line = {0};

	if (side->facts.title[0])
		buffer_printf(&line, "%s, ", side->facts.title);
	if (side->length)
		buffer_printf(&line, "%s, ", figure_duration(side->length).text);
	describe_event(snapshot, column, &line);
	if (side->cut_samples)
		buffer_printf(
			&line, ", %.1f%% of stacks cut",
			MAX(percent_of(side->cut_samples, snapshot->columns[column].samples), 0.1));
	fprintf(out, "%s: %s\n", name, line.data);
}

static void write_sides(const struct snapshot *snapshot, FILE *out)
{
	const struct comparison *comparison = &snapshot->comparison;
	struct change total = snapshot_total_change(snapshot);
	autobuffer struct buffer line = {0};

	write_side(snapshot, "old", &comparison->before, snapshot_baseline(snapshot), out);
	write_side(snapshot, "new", &comparison->now, 0, out);
	buffer_printf(&line, "Comparing %s, since %s", basis_name(comparison->basis),
		      basis_reason_text(comparison->reason));
	if (comparison->reason == SINCE_NOT_SAID)
		buffer_add_text(&line, "; for a service, add --compare rates");
	buffer_add_text(&line, ".\n\nIn all");
	if (snapshot->to > snapshot->from && snapshot->from && !snapshot->query.window.length)
		buffer_printf(&line, ", from %.1f s", to_seconds(snapshot->from));
	describe_filters(&snapshot->query, &line);
	buffer_add_text(&line, ": ");
	describe_change(snapshot, total, &line);
	fprintf(out, "%s\n", line.data);
	if (isnan(total.noise))
		fputs("The noise is not known, as a profile gives no fixed interval between "
		      "samples.\n",
		      out);
}

static void write_row(const struct snapshot *snapshot, const struct changed_function *row,
		      FILE *out)
{
	struct change change = snapshot_change(snapshot, row->weights);

	fprintf(out, "%*s%*s%*s%*s%*s", AMOUNT_WIDTH, figure_growth(snapshot, change).text,
		PERCENT_WIDTH, figure_percent_change(change).text, AMOUNT_WIDTH,
		figure_compared(snapshot, change.before).text, AMOUNT_WIDTH,
		figure_compared(snapshot, change.now).text, AMOUNT_WIDTH,
		isnan(change.noise) ? "?" : figure_compared(snapshot, change.noise).text);
	write_function_cells(snapshot, row->function, out);
}

/* A function with no symbol is named by its offset, which another build moves. */
static bool may_have_moved(const struct snapshot *snapshot, const struct function *function)
{
	return !(function->total[0] && function->total[snapshot_baseline(snapshot)]) &&
	       function->kind == CODE_USER && is_unnamed(function->name, function->library);
}

/* Returns whether it has a row that may only have moved. */
static bool write_table(const struct snapshot *snapshot, bool by_total, FILE *out)
{
	autovec changed_functions rows = find_changes(snapshot, by_total);
	size_t limit = row_limit(snapshot, ROWS_MAX), count = 0;
	bool has_unnamed = false;

	fprintf(out, "\n%s\n", by_total ? "Total (with what it calls)" : "Self");
	vec_each(row, &rows) {
		if (!change_exceeds_noise(snapshot_change(snapshot, row->weights)) ||
		    ++count > limit)
			continue;
		if (count == 1) {
			fprintf(out, "%*s%*s%*s%*s%*s", AMOUNT_WIDTH, "CHANGE", PERCENT_WIDTH, "",
				AMOUNT_WIDTH, "OLD", AMOUNT_WIDTH, "NEW", AMOUNT_WIDTH, "NOISE");
			write_function_cells(snapshot, NULL, out);
		}
		write_row(snapshot, row, out);
		has_unnamed |= may_have_moved(snapshot, row->function);
	}
	if (count > limit)
		fprintf(out, "  and %zu more; --limit shows them\n", count - limit);
	if (!rows.count)
		fputs("  No function changed.\n", out);
	else if (!count)
		fputs("  No function changed by more than its noise.\n", out);
	else if (rows.count > count)
		fprintf(out, "  %zu more changed within the noise, and %s left out.\n",
			rows.count - count, rows.count - count == 1 ? "is" : "are");
	return has_unnamed;
}

void write_diff(const struct snapshot *snapshot, FILE *out)
{
	bool has_unnamed = false;

	write_sides(snapshot, out);
	for (int by_total = 0; by_total <= 1; by_total++)
		has_unnamed |= write_table(snapshot, by_total, out);
	if (has_unnamed)
		fputs("\nCode with no symbol is named by its offset, so between two builds it may "
		      "show as both\nnew and gone; --fold-unnamed charges it to its named "
		      "callers.\n",
		      out);
}
