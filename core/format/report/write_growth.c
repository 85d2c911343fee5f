/* The text report's comparison of two levels, in amounts. */
#include "core/format/report/writers.h"

#define ROWS_MAX 15
#define AMOUNT_WIDTH 12

struct growth_row {
	const struct function *function;
	const uint64_t *weights; /* by column */
	double size;		 /* of the change */
};

static int largest_first(const void *left, const void *right)
{
	const struct growth_row *a = left, *b = right;

	return COMPARE(b->size, a->size) ?: strcmp(a->function->name, b->function->name) ?: COMPARE(a->function->id, b->function->id);
}

/* What grew (`sign` is 1) or shrank (-1). Returns how many functions did. */
static size_t write_table(const struct snapshot *snapshot, bool by_total, int sign, FILE *out)
{
	uint32_t base = snapshot_baseline(snapshot);
	autovec VEC(struct growth_row) rows = {0};

	vec_each(function, &snapshot->functions) {
		const uint64_t *weights = by_total ? function->total : function->self;
		double size = sign * snapshot_growth(snapshot, weights);

		if (function->listed && size > 0)
			vec_push(&rows, (struct growth_row){function, weights, size});
	}
	if (!rows.count)
		return 0;
	vec_sort(&rows, largest_first);
	fprintf(out, "\n%s, %s\n%*s%*s%*s", sign > 0 ? "Grew" : "Shrank",
		by_total ? "total (with what it calls)" : "self", AMOUNT_WIDTH, "CHANGE",
		AMOUNT_WIDTH, "BASE", AMOUNT_WIDTH, "NOW");
	write_name_and_library("FUNCTION", "LIBRARY", out);
	for (size_t i = 0; i < MIN(rows.count, ROWS_MAX); i++) {
		const struct growth_row *row = &rows.items[i];

		fprintf(out, "%*s", AMOUNT_WIDTH,
			figure_growth(snapshot->columns[0].unit, sign * row->size).text);
		write_amount(&snapshot->columns[base], row->weights[base], AMOUNT_WIDTH, out);
		write_amount(snapshot->columns, row->weights[0], AMOUNT_WIDTH, out);
		write_name_and_library(row->function->name, row->function->library_label, out);
	}
	if (rows.count > ROWS_MAX)
		fprintf(out, "%*s  and %zu more\n", 3 * AMOUNT_WIDTH, "", rows.count - ROWS_MAX);
	return rows.count;
}

void write_growth(const struct snapshot *snapshot, FILE *out)
{
	double growth = snapshot_total_growth(snapshot);
	size_t changes = 0;

	if (growth != 0)
		fprintf(out, "\n%s since the baseline\n",
			figure_growth(snapshot->columns[0].unit, growth).text);
	for (int by_total = 0; by_total <= 1; by_total++)
		for (int sign = 1; sign >= -1; sign -= 2)
			changes += write_table(snapshot, by_total, sign, out);
	if (!changes)
		fputs("\nNo function holds more or less than in the baseline.\n", out);
}
