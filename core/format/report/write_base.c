/* The text report with --base: what grew and what shrank, in shares or, for levels, in amounts. */
#include "core/format/report/changes.h"

#define ROWS_MAX 15
#define SHARE_WIDTH 8
#define AMOUNT_WIDTH 12

/* In percentage points: anything less prints as zero. */
#define SHARE_CHANGE_MIN 0.05

/* The width of each cell of shares, and of amounts; 0 if the table has none. */
struct base_widths {
	int share, amount;
};

static void write_titles(struct base_widths widths, FILE *out)
{
	if (widths.share)
		fprintf(out, "%*s%*s%*s", SHARE_WIDTH, "CHANGE", SHARE_WIDTH, "BASE", SHARE_WIDTH,
			"NOW");
	if (widths.amount)
		fprintf(out, "%*s%*s%*s", AMOUNT_WIDTH, widths.share ? "IN AMOUNT" : "CHANGE",
			AMOUNT_WIDTH, "BASE", AMOUNT_WIDTH, "NOW");
}

static void write_row(const struct snapshot *snapshot, const struct changed_function *row,
		      struct base_widths widths, FILE *out)
{
	uint32_t base = snapshot_baseline(snapshot);
	struct change change = snapshot_change(snapshot, row->weights);

	if (widths.share)
		fprintf(out, "%+7.1f%%%7.1f%%%7.1f%%", row->growth,
			snapshot_share(snapshot, base, row->weights[base]),
			snapshot_share(snapshot, 0, row->weights[0]));
	if (widths.amount)
		fprintf(out, "%*s%*s%*s", AMOUNT_WIDTH, figure_growth(snapshot, change).text,
			AMOUNT_WIDTH, figure_compared(snapshot, change.before).text, AMOUNT_WIDTH,
			figure_compared(snapshot, change.now).text);
	write_function_cells(snapshot, row->function, out);
}

/* What grew (`sign` is 1) or shrank (-1). Returns how many functions did. */
static size_t write_table(const struct snapshot *snapshot, bool by_total, int sign, FILE *out)
{
	autovec changed_functions rows = find_changes(snapshot, by_total);
	struct base_widths widths = {snapshot_compares_amounts(snapshot) ? 0 : SHARE_WIDTH,
				     snapshot->comparison.basis == BASIS_NONE ? 0 : AMOUNT_WIDTH};
	size_t limit = row_limit(snapshot, ROWS_MAX), count = 0;

	vec_each(row, &rows) {
		if (sign * row->growth < (widths.share ? SHARE_CHANGE_MIN : 0) || ++count > limit)
			continue;
		if (count == 1) {
			fprintf(out, "\n%s, %s\n", sign > 0 ? "Grew" : "Shrank",
				by_total ? "total (with what it calls)" : "self");
			write_titles(widths, out);
			write_function_cells(snapshot, NULL, out);
		}
		write_row(snapshot, row, widths, out);
	}
	if (count > limit)
		fprintf(out, "%*s  and %zu more\n", 3 * (widths.share + widths.amount), "",
			count - limit);
	return count;
}

static void write_total(const struct snapshot *snapshot, FILE *out)
{
	const struct comparison *comparison = &snapshot->comparison;
	struct change total = snapshot_total_change(snapshot);
	autobuffer struct buffer line = {0};

	if (comparison->basis == BASIS_LEVELS && total.now != total.before)
		fprintf(out, "\n%s since the baseline\n", figure_growth(snapshot, total).text);
	if (comparison->basis == BASIS_LEVELS || comparison->basis == BASIS_NONE)
		return;
	describe_change(snapshot, total, &line);
	fprintf(out,
		"\nIn all: %s\nThe amounts are %s, since %s.\n"
		"The order is by share; 'stacktop diff OLD NEW' orders by amount.\n",
		line.data, basis_name(comparison->basis), basis_reason_text(comparison->reason));
}

void write_base(const struct snapshot *snapshot, FILE *out)
{
	size_t changes = 0;

	write_heading(snapshot, out);
	write_total(snapshot, out);
	for (int by_total = 0; by_total <= 1; by_total++)
		for (int sign = 1; sign >= -1; sign -= 2)
			changes += write_table(snapshot, by_total, sign, out);
	if (!changes)
		fputs(snapshot_compares_amounts(snapshot)
			      ? "\nNo function holds more or less than in the baseline.\n"
			      : "\nNo function's share has changed.\n",
		      out);
}
