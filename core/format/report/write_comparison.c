/*
 * What grew and what shrank since the baseline. Each side is a share of its own whole, so runs of
 * different lengths and rates compare.
 */
#include "core/format/report/writers.h"

#define ROWS_MAX 15

/* In percentage points: anything less prints as zero. */
#define CHANGE_MIN 0.05

struct change {
	const struct function *function;
	double before, now, size;
};

static int largest_first(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return COMPARE(b->size, a->size)
		       ?: strcmp(a->function->name, b->function->name)
		       ?: COMPARE(a->function->id, b->function->id);
}

/* `sign` is 1 for what grew and -1 for what shrank. */
static size_t write_changes(const struct snapshot *snapshot, bool by_total, int sign, FILE *out)
{
	uint32_t base = snapshot_baseline(snapshot);
	autovec VEC(struct change) changes = {0};

	vec_each(function, &snapshot->functions) {
		const uint64_t *weights = by_total ? function->total : function->self;
		double before = snapshot_share(snapshot, base, weights[base]);
		double now = snapshot_share(snapshot, 0, weights[0]);
		double size = sign * (now - before);

		if (function->listed && size >= CHANGE_MIN)
			vec_push(&changes, (struct change){function, before, now, size});
	}
	if (!changes.count)
		return 0;
	vec_sort(&changes, largest_first);
	fprintf(out, "\n%s, %s\n%8s%8s%8s", sign > 0 ? "Grew" : "Shrank",
		by_total ? "total (with what it calls)" : "self", "CHANGE", "BASE", "NOW");
	write_name_and_library("FUNCTION", "LIBRARY", out);
	for (size_t i = 0; i < MIN(changes.count, ROWS_MAX); i++) {
		const struct change *change = &changes.items[i];

		fprintf(out, "%+7.1f%%%7.1f%%%7.1f%%", sign * change->size, change->before,
			change->now);
		write_name_and_library(change->function->name, change->function->library, out);
	}
	if (changes.count > ROWS_MAX)
		fprintf(out, "%24s  and %zu more\n", "", changes.count - ROWS_MAX);
	return changes.count;
}

void write_comparison(const struct snapshot *snapshot, FILE *out)
{
	size_t changes = 0;

	for (int by_total = 0; by_total <= 1; by_total++)
		for (int sign = 1; sign >= -1; sign -= 2)
			changes += write_changes(snapshot, by_total, sign, out);
	if (!changes)
		fputs("\nNo function's share has changed.\n", out);
}
