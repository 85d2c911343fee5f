#include "core/profile/query/waits/durations.h"

#include "core/base/vec_map.h"
#include "core/profile/query/call_costs.h"
#include "core/profile/store/reclaim.h"

/* When only some switches are sampled, every longer wait is still measured. */
#define THINNED_BELOW (5 * MILLISECOND)

/* Besides one for each slice, a wait has at most this many samples before its last. */
#define EXTRA_PARTS 2

/* What one set of labels says, parsed once. */
struct parsed_labels {
	bool is_wait, is_continued;
	bool is_share; /* one waker's share of a wait that another sample counts */
	enum wait_reason reason;
	uint64_t duration;
};

/* The waits with one reason, or the calls, at one node. */
struct timed_stack {
	uint32_t node, column;
	enum wait_reason reason;
	uint64_t total;
	uint64_t without_duration, continued; /* samples */
	uint64_t threads;		      /* that have samples without a duration */
	VEC(struct duration_bin) bins;
};

struct durations {
	VEC(struct timed_stack) stacks;
	VEC(struct parsed_labels) kinds;
	struct map stack_of, kind_of, bin_of; /* positions plus one */
	struct map threads_seen;	      /* (stack, tid) */
	bool has_durations[COLUMNS_MAX];
	bool lost_stacks;
};

static bool is_call_column(const struct snapshot *snapshot, uint32_t column)
{
	return call_role_of(&snapshot->columns[column].event) == CALL_TIME;
}

static struct parsed_labels parse_kind(struct label_list list)
{
	enum thread_state state = thread_state_in(list);
	uint64_t duration = label_amount(list, LABEL_KEY_DURATION);
	bool is_preempted = state == THREAD_PREEMPTED;

	return (struct parsed_labels){
		.is_wait = is_preempted || state == THREAD_BLOCKED,
		.is_continued = label_amount(list, LABEL_KEY_CONTINUED),
		.is_share = !duration && label_amount(list, LABEL_KEY_WAIT_LENGTH),
		.reason = is_preempted ? REASON_PREEMPTED : wait_reason_in(list),
		.duration = duration ? round_duration(duration) : 0,
	};
}

static bool is_merged(const struct function *function)
{
	return function->kind == CODE_MARK && same_text(function->name, MERGED_MARK);
}

static void add_to(uint64_t *sum, uint64_t amount)
{
	*sum = add_saturating(*sum, amount);
}

void durations_count(struct snapshot *snapshot, uint32_t node, uint32_t column,
		     const struct labels *labels, uint64_t samples, uint64_t weight)
{
	const struct event_info *event = &snapshot->columns[column].event;

	if (event->unit != UNIT_WAIT_TIME || event->exponent)
		return;

	struct durations *all = snapshot->durations = snapshot->durations ?: xnew(struct durations);
	const struct parsed_labels *kind = vec_find_or_add(
		&all->kinds, &all->kind_of, (uintptr_t)labels, parse_kind(labels->list));
	bool is_call = is_call_column(snapshot, column);
	enum wait_reason reason = is_call ? REASON_COUNT : kind->reason;

	all->lost_stacks |= is_merged(node_function(snapshot, node));
	if (!is_call && !kind->is_wait)
		return;

	struct timed_stack *stack = vec_find_or_add(
		&all->stacks, &all->stack_of, pair_key(node, column * (REASON_COUNT + 1) + reason),
		(struct timed_stack){node, column, reason});
	uint32_t position = (uint32_t)(stack - all->stacks.items);

	add_to(&stack->total, weight);
	if (kind->is_share)
		return;
	if (!kind->duration) {
		add_to(&stack->without_duration, samples);
		stack->threads += !map_get(&all->threads_seen, pair_key(position, labels->tid));
		map_put(&all->threads_seen, pair_key(position, labels->tid), true);
		return;
	}

	struct duration_bin *bin = vec_find_or_add(
		&stack->bins, &all->bin_of, hash_combine(hash_word(position), kind->duration),
		(struct duration_bin){kind->duration});

	add_to(&bin->count, samples);
	add_to(&stack->continued, kind->is_continued ? samples : 0);
	all->has_durations[column] = true;
}

void durations_destroy(struct durations *durations)
{
	if (!durations)
		return;
	vec_each(stack, &durations->stacks)
		vec_free(&stack->bins);
	vec_free(&durations->stacks);
	vec_free(&durations->kinds);
	map_free(&durations->stack_of);
	map_free(&durations->kind_of);
	map_free(&durations->bin_of);
	map_free(&durations->threads_seen);
	free(durations);
}

/*
 * A sample with no duration is an earlier part of a wait, or a whole wait that was not sampled.
 * Those that are too many to be parts are the latter.
 */
static uint64_t unmeasured_waits(const struct timed_stack *stack)
{
	double parts = EXTRA_PARTS * ((double)stack->continued + (double)stack->threads) +
		       (double)stack->total / SLICE_LENGTH;

	if ((double)stack->without_duration <= parts + 1)
		return 0;
	return stack->without_duration - stack->continued;
}

static int shortest_first(const void *a, const void *b)
{
	return COMPARE(((const struct duration_bin *)a)->duration,
		       ((const struct duration_bin *)b)->duration);
}

static void merge_equal_bins(struct duration_row *row)
{
	struct duration_bin *bins = row->bins.items;
	size_t kept = 0;

	vec_sort(&row->bins, shortest_first);
	vec_each(bin, &row->bins) {
		if (kept && bins[kept - 1].duration == bin->duration)
			add_to(&bins[kept - 1].count, bin->count);
		else
			bins[kept++] = *bin;
	}
	row->bins.count = kept;
}

/* The short waits that were sampled stand for those that were not. False if there are none. */
static bool spread_unmeasured(struct duration_row *row)
{
	uint64_t sampled = 0, left = row->unmeasured;

	vec_each(bin, &row->bins)
		add_to(&sampled, bin->duration <= THINNED_BELOW ? bin->count : 0);
	for (size_t i = 0; sampled && i < row->bins.count; i++) {
		struct duration_bin *bin = &row->bins.items[i];
		uint64_t part =
			bin->count < sampled
				? (uint64_t)((double)left * (double)bin->count / (double)sampled)
				: left;

		sampled -= MIN(sampled, bin->count);
		left -= MIN(left, part);
		add_to(&bin->count, part);
	}
	return !left;
}

/* The shortest duration that this percentage of the row does not exceed. */
static uint64_t percentile(const struct duration_row *row, uint64_t percent)
{
	uint64_t rank = row->count / 100 * percent + (row->count % 100 * percent + 99) / 100;

	vec_each(bin, &row->bins) {
		if (rank <= bin->count)
			return bin->duration;
		rank -= bin->count;
	}
	return 0;
}

static void compute_figures(const struct snapshot *snapshot, struct duration_row *row)
{
	vec_each(part, &row->parts) {
		const struct timed_stack *stack = &snapshot->durations->stacks.items[part->stack];

		add_to(&row->total, stack->total);
		add_to(&row->unmeasured,
		       row->is_call ? stack->without_duration : unmeasured_waits(stack));
		vec_each(bin, &stack->bins) {
			vec_push(&row->bins, *bin);
			add_to(&row->count, bin->count);
		}
	}
	merge_equal_bins(row);
	add_to(&row->count, row->unmeasured);

	/* A call has no duration only in an older recording, and may have taken any time. */
	if (!row->bins.count || (row->is_call && row->unmeasured))
		return;
	row->max = vec_last(&row->bins).duration;
	if (!spread_unmeasured(row))
		return;
	row->median = percentile(row, 50);
	row->p99 = percentile(row, 99);
}

static uint64_t sort_figure(const struct duration_row *row, enum duration_order order)
{
	const uint64_t figures[] = {[DURATIONS_BY_MAX] = row->max,
				    [DURATIONS_BY_P99] = row->p99,
				    [DURATIONS_BY_MEDIAN] = row->median,
				    [DURATIONS_BY_TOTAL] = row->total,
				    [DURATIONS_BY_COUNT] = row->count};

	return figures[order];
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct duration_row *a = left, *b = right;
	enum duration_order order = *(const enum duration_order *)context;

	if (a->is_call != b->is_call)
		return a->is_call ? -1 : 1;
	return COMPARE(sort_figure(b, order), sort_figure(a, order))
		       ?: COMPARE(b->total, a->total) ?: COMPARE(a->key, b->key);
}

static void finish_rows(const struct snapshot *snapshot, duration_rows *rows,
			enum duration_order order)
{
	vec_each(row, rows)
		compute_figures(snapshot, row);
	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_rows, &order);
}

static void add_part(duration_rows *rows, struct map *by_key, const struct duration_row *empty,
		     struct duration_part part)
{
	struct duration_row *row = vec_find_or_add(rows, by_key, empty->key, *empty);

	vec_push(&row->parts, part);
}

/* off-cpu and wall have the same waits, so only one of them is listed. */
static bool is_listed(const struct snapshot *snapshot, uint32_t column)
{
	const bool *has_durations = snapshot->durations->has_durations;

	for (uint32_t other = 0; other < column && !is_call_column(snapshot, column); other++)
		if (has_durations[other] && !is_call_column(snapshot, other))
			return false;
	return has_durations[column];
}

duration_rows duration_rows_of(const struct snapshot *snapshot, enum duration_order order)
{
	cleanup(map_free) struct map by_key = {0};
	duration_rows rows = {0};

	for (uint32_t i = 0; snapshot->durations && i < snapshot->durations->stacks.count; i++) {
		const struct timed_stack *stack = &snapshot->durations->stacks.items[i];
		uint32_t parent = snapshot->nodes.items[stack->node].parent;
		struct duration_row row = {.column = stack->column,
					   .is_call = is_call_column(snapshot, stack->column),
					   .reason = stack->reason,
					   .function = node_function(snapshot, stack->node)};

		if (stack->node == ROOT_NODE || !is_listed(snapshot, stack->column))
			continue;

		/* A thread is preempted anywhere, so a row for each place would only be noise. */
		if (!node_function(snapshot, parent)->is_root && row.reason != REASON_PREEMPTED)
			row.caller = node_function(snapshot, parent);
		row.key = hash_combine(
				  hash_combine(row.function->id, pair_key(row.is_call, row.reason)),
				  row.caller ? row.caller->id : 0) |
			  1;
		add_part(&rows, &by_key, &row,
			 (struct duration_part){i, row.caller ? parent : stack->node});
	}
	finish_rows(snapshot, &rows, order);
	return rows;
}

duration_rows duration_callers_of(const struct snapshot *snapshot, const struct duration_row *row,
				  enum duration_order order)
{
	cleanup(map_free) struct map by_key = {0};
	duration_rows rows = {0};

	vec_each(part, &row->parts) {
		uint32_t parent = snapshot->nodes.items[part->node].parent;
		const struct function *function = node_function(snapshot, parent);
		struct duration_row caller = {hash_combine(row->key, function->id) | 1, row->column,
					      row->is_call, row->reason, function};

		if (parent != ROOT_NODE)
			add_part(&rows, &by_key, &caller,
				 (struct duration_part){part->stack, parent});
	}
	finish_rows(snapshot, &rows, order);
	return rows;
}

bool duration_row_has_callers(const struct snapshot *snapshot, const struct duration_row *row)
{
	vec_each(part, &row->parts)
		if (snapshot->nodes.items[part->node].parent != ROOT_NODE)
			return true;
	return false;
}

struct duration_row durations_of_calls(const struct snapshot *snapshot,
				       const struct function *function,
				       const struct function *caller)
{
	struct duration_row row = {
		.is_call = true, .reason = REASON_COUNT, .function = function, .caller = caller};

	for (uint32_t i = 0; snapshot->durations && i < snapshot->durations->stacks.count; i++) {
		const struct timed_stack *stack = &snapshot->durations->stacks.items[i];
		uint32_t parent = snapshot->nodes.items[stack->node].parent;

		if (node_function(snapshot, stack->node) == function &&
		    (!caller || node_function(snapshot, parent) == caller) &&
		    is_call_column(snapshot, stack->column))
			vec_push(&row.parts, (struct duration_part){i, stack->node});
	}
	compute_figures(snapshot, &row);
	return row;
}

bool durations_lost_stacks(const struct snapshot *snapshot)
{
	return snapshot->durations && snapshot->durations->lost_stacks;
}

double duration_row_sum(const struct duration_row *row)
{
	double sum = 0;

	vec_each(bin, &row->bins)
		sum += (double)bin->duration * (double)bin->count;
	return sum;
}

void duration_row_free(struct duration_row *row)
{
	vec_free(&row->bins);
	vec_free(&row->parts);
}

void duration_rows_free(duration_rows *rows)
{
	vec_each(row, rows)
		duration_row_free(row);
	vec_free(rows);
}

const char *duration_row_kind(const struct duration_row *row)
{
	if (row->is_call)
		return "call";
	return row->reason < REASON_COUNT ? wait_reason_name(row->reason) : NULL;
}
