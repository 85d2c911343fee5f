#include "tui/rows/order.h"

#include <math.h>

/*
 * A change is at most 100 %. What is beyond the noise comes before what is not, and between
 * levels, where a leak is sought, what grew comes before what shrank.
 */
static double change_rank(const struct snapshot *snapshot, const uint64_t *weights)
{
	double change = figures_change(snapshot, weights);
	bool is_first = snapshot_judges_noise(snapshot)
				? !figures_change_is_noise(snapshot, weights)
				: change > 0 && snapshot_compares_amounts(snapshot);

	return fabs(change) + (is_first ? 100 : 0);
}

static int compare_chosen(const struct ui *ui, const struct sortable *a, const struct sortable *b)
{
	switch (ui->sort) {
	case SORT_TOTAL:
		return COMPARE(b->total[0], a->total[0]);
	case SORT_NAME:
		return strcasecmp(a->name, b->name);
	case SORT_LIBRARY:
		return strcasecmp(a->library, b->library);
	case SORT_CHANGE:
		return COMPARE(change_rank(ui->snapshot, b->self),
			       change_rank(ui->snapshot, a->self));
	default:
		return 0;
	}
}

int order_compare(const struct ui *ui, const struct sortable *a, const struct sortable *b)
{
	int order = compare_chosen(ui, a, b);

	for (uint32_t column = 0; !order && column < ui->snapshot->column_count; column++) {
		order = COMPARE(b->self[column], a->self[column]);
		order = order ?: COMPARE(b->total[column], a->total[column]);
	}
	order = order ?: strcmp(a->name, b->name);
	return order ?: strcmp(a->library, b->library);
}

/* Enough to order most functions by weight, without a cache miss on each. */
struct function_key {
	uint64_t first, second; /* the weights of column 0, as ui->sort ranks them */
	const char *name;
	const struct function *function;
};

static int compare_functions(const void *left, const void *right, void *context)
{
	const struct function_key *one = left, *other = right;
	const struct function *a = one->function, *b = other->function;
	const struct ui *ui = context;
	int order = 0;

	if (ui->sort == SORT_SELF || ui->sort == SORT_TOTAL) {
		order = COMPARE(other->first, one->first) ?: COMPARE(other->second, one->second);
		if (!order && ui->snapshot->column_count == 1)
			order = strcmp(one->name, other->name);
	}
	if (order)
		return order;
	return order_compare(ui, &(struct sortable){a->name, a->library_label, a->self, a->total},
			     &(struct sortable){b->name, b->library_label, b->self, b->total});
}

void order_functions(struct ui *ui)
{
	autovec VEC(struct function_key) keys = {0};
	bool by_total = ui->sort == SORT_TOTAL;

	if (ui->cache.sorted.count && ui->cache.sorted_by == ui->sort)
		return;
	ui->cache.sorted_by = ui->sort;
	ui->cache.sorted.count = 0;
	vec_reserve(&keys, ui->snapshot->functions.count);
	vec_each(function, &ui->snapshot->functions)
		if (function->listed)
			keys.items[keys.count++] = (struct function_key){
				by_total ? function->total[0] : function->self[0],
				by_total ? function->self[0] : function->total[0], function->name,
				function};
	qsort_r(keys.items, keys.count, sizeof(*keys.items), compare_functions, ui);
	vec_each(key, &keys)
		vec_push(&ui->cache.sorted, key->function);
}
