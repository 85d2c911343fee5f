#include "core/profile/snapshot/snapshot_build.h"

#include <math.h>

#include "core/profile/query/idle_threads.h"
#include "core/profile/query/missing_fields.h"
#include "core/profile/query/processes/thread_weights.h"
#include "core/profile/query/processes/usage_summary.h"
#include "core/profile/query/row_order.h"
#include "core/profile/query/time_bins.h"
#include "core/profile/query/waits/durations.h"
#include "core/profile/query/waits/wait_reasons.h"
#include "core/profile/query/waits/waker_list.h"
#include "core/profile/snapshot/snapshot_columns.h"
#include "core/profile/snapshot/snapshot_comparison.h"
#include "core/profile/snapshot/snapshot_identities.h"
#include "core/profile/snapshot/snapshot_levels.h"
#include "core/profile/snapshot/snapshot_prefetch.h"
#include "core/profile/snapshot/snapshot_waits.h"

static wide_weight weight_of(const struct label_match *match, const struct entry *entry)
{
	return weigh(match->weigher, entry->samples, entry->weight);
}

static bool selects_entry(struct snapshot_build *build, const struct label_match *match,
			  const struct entry *entry)
{
	return match->is_kept &&
	       selects_stack(&build->selection, entry->stack, match->through_root);
}

/* The node of the innermost joined frame, or 0 if every joined frame is hidden. */
static uint32_t innermost_joined(struct snapshot_build *build, struct label_match *match,
				 uint32_t stack)
{
	const struct stack *stacks = build->profile->tables.stacks.items;
	uint32_t depth = 0, joined = stack;

	for (uint32_t at = stack; at; at = stacks[at].parent)
		depth++;
	for (; depth > match->labels->joined; depth--)
		joined = stacks[joined].parent;

	uint32_t folded = fold_prefix(build->tree.folded, joined, stack);

	return folded ? call_tree_node(&build->tree, match_root(build, match), folded) : 0;
}

static void count_backtrace(struct snapshot_build *build, struct label_match *match,
			    const struct entry *entry, uint64_t weight, uint32_t leaf)
{
	struct backtrace backtrace = {leaf, .status = match->labels->status,
				      .samples = entry->samples, .weight = weight};

	/* Collapsing may remove the joined frame. */
	if (backtrace.status == STACK_JOINED && !build->query->folding.collapse_recursion)
		backtrace.joined = innermost_joined(build, match, entry->stack);
	backtrace_tally_add(&build->backtraces, &backtrace);
}

/* Rows that the filters exclude are not in the column's sum, so they alone may saturate. */
static void count_in_rows(struct snapshot_build *build, struct label_match *match,
			  const struct entry *entry, uint64_t weight)
{
	struct thread_row *thread = match_thread(build, match);

	thread->weight[match->column] = add_saturating(thread->weight[match->column], weight);
	if (match->part)
		thread->weight[match->part] = add_saturating(thread->weight[match->part], weight);
	if (match->column != 0)
		return;
	thread->samples += entry->samples;

	struct label_row *label = match_label_row(build, match);

	if (label)
		label->weight = add_saturating(label->weight, weight);
}

/* Every mean needs the timed calls, so they count even if their event has no column. */
static void count_call_costs(struct snapshot_build *build, const struct slice *slice)
{
	vec_each(entry, &slice->entries) {
		struct label_match *match = match_labels(build, entry->labels);
		bool is_time = match->call_role == CALL_TIME;

		if (!match->selected || (match->column == NO_COLUMN && !is_time) ||
		    !selects_entry(build, match, entry) ||
		    is_in_untimed_call(&build->profile->tables, entry->stack))
			continue;

		uint32_t folded = fold_entry(build, match, entry);
		struct call_samples samples = {
			.role = match->call_role,
			.column = match->column,
			.node = call_tree_node(&build->tree, match_root(build, match), folded),
			.time = slice->start,
			.samples = entry->samples,
			.weight = (double)(is_time ? entry->weight : weight_of(match, entry)),
			.labels = match->labels->list,
		};

		/* The sums need no division of their own, but a file's may have been divided. */
		if (match->column != NO_COLUMN && (is_time || !match->weigher.per_sample))
			samples.weight *=
				pow(10, build->snapshot->columns[match->column].event.exponent);
		call_costs_count(build->snapshot, &samples);
	}
}

static void count_statuses(struct snapshot *snapshot, const struct labels *labels, uint64_t samples,
			   uint64_t weight)
{
	if (labels->identity && !labels->identity->cmdline && query_is_by_cmdline(&snapshot->query))
		snapshot->missing_fields.without_cmdline += samples;
	snapshot->statuses[labels->status] += samples;
	snapshot->status_weights[labels->status] += weight;
	if (snapshot->query.folding.frames == FRAMES_NATIVE)
		return;
	snapshot->scripts.samples[labels->script] += samples;
	snapshot->script_weights.samples[labels->script] += weight;
}

static void count_slice(struct snapshot_build *build, const struct slice *slice)
{
	struct snapshot *snapshot = build->snapshot;
	uint64_t from = snapshot->columns[0].from, before = snapshot->columns[0].weight;
	struct time_bins trend = time_bins_for(slice, from, snapshot->to, TREND_BINS);
	struct time_bins activity = time_bins_for(slice, from, snapshot->to, ACTIVITY_BINS);
	const struct entry *prefetched = slice->entries.items;
	struct label_match *match = NULL;

	vec_each(entry, &slice->entries) {
		if (!match || entry->labels != entry[-1].labels)
			match = match_labels(build, entry->labels);

		uint32_t column = match->column;

		if (column == 0)
			snapshot->unfiltered_samples += entry->samples;
		if (match->is_idle)
			count_idle_thread(build, match, entry);
		if (column == NO_COLUMN)
			continue;

		bool is_selected = selects_entry(build, match, entry);

		if (build->query->compare)
			count_compared(build, match, entry, is_selected && match->selected);
		if (!is_selected)
			continue;

		wide_weight exact = weight_of(match, entry);
		uint64_t weight = scale_weight(exact, build->exponents[column]);

		if (!build->in_baseline || !build->profile->baseline_is_foreign)
			count_in_rows(build, match, entry, weight);
		if (!match->selected)
			continue;
		if (entry >= prefetched)
			prefetched = prefetch_entries(&build->tree, entry,
						      &vec_last(&slice->entries) + 1);

		uint32_t folded = fold_entry(build, match, entry);
		uint32_t leaf = call_tree_node(&build->tree, match_root(build, match), folded);

		snapshot->selves.items[(size_t)leaf * snapshot->weight_count + column] += weight;
		snapshot->columns[column].samples += entry->samples;
		snapshot->columns[column].weight += weight;
		build->sums[column] += exact;
		if (column == snapshot->waits.column)
			count_wait(build, match,
				   (struct entry){entry->stack, entry->labels, .weight = weight},
				   leaf);
		if (build->query->durations && !build->in_baseline)
			count_duration(build, match, entry, folded);
		if (column != 0)
			continue;
		count_statuses(snapshot, match->labels, entry->samples, weight);
		time_bins_add(snapshot->functions.items[snapshot->nodes.items[leaf].function].trend,
			      &trend, (float)weight);
		if (build->query->thread_weights)
			thread_weights_add(snapshot, leaf, match_thread(build, match), weight);
		if (build->query->backtraces)
			count_backtrace(build, match, entry, weight, leaf);
	}
	time_bins_add(snapshot->activity, &activity, (float)(snapshot->columns[0].weight - before));
}

/* How long the samples' thread ran, or was ready to. */
static double work_of(const struct snapshot_build *build, const struct label_match *match,
		      const struct entry *entry)
{
	enum lane_state state = match->lane.state;
	bool is_work = state == LANE_NO_STATE || state == LANE_RUNNING || state == LANE_PREEMPTED;

	return match->column == 0 && is_work && build->snapshot->lanes->concurrency.is_known
		       ? (double)entry->weight
		       : 0;
}

static void fill_lanes(struct snapshot_build *build, const struct slice *slice)
{
	lanes_enter_slice(build->snapshot, slice);
	vec_each(entry, &slice->entries) {
		struct label_match *match = match_labels(build, entry->labels);

		concurrency_add(&build->concurrency, match_life(build, match), slice,
				work_of(build, match, entry));
		if (match->column != NO_COLUMN && match->is_in_lanes &&
		    selects_stack(&build->selection, entry->stack, match->through_root))
			lane_add(build->snapshot, match_thread(build, match)->lane, &match->lane,
				 entry, (double)weight_of(match, entry));
	}
	concurrency_end_slice(&build->concurrency, build->snapshot, slice);
}

static void build_free(struct snapshot_build *build)
{
	selection_free(&build->selection);
	call_tree_free(&build->tree);
	vec_free(&build->matches);
	map_free(&build->match_of);
	map_free(&build->thread_rows);
	map_free(&build->label_rows);
	backtrace_tally_free(&build->backtraces);
	map_free(&build->folded_waits);
	map_free(&build->blocking_calls);
	map_free(&build->identities);
	concurrency_build_free(&build->concurrency);
	map_free(&build->idle_seen);
	map_free(&build->always_idle);
}

static void count_baseline(struct snapshot_build *build)
{
	struct profile *profile = build->profile;
	struct span span = baseline_span(build);

	build->in_baseline = true;
	build->selection.dataset = &profile->baseline;
	if (profile->baseline_is_foreign)
		call_tree_match_by_name(&build->tree);

	/* Another run has other threads. */
	if (profile->baseline_is_foreign && build->query->no_idle)
		selection_find_idle(&build->selection, span);
	for (const struct slice *slice = span.first; slice != span.end; slice++)
		count_slice(build, slice);
	finish_comparison(build, span);
}

/* Returns NULL if the weights do not fit with these exponents, and sets those that they need. */
static struct snapshot *try_snapshot(struct profile *profile, const struct query *query,
				     uint32_t exponents[COLUMNS_MAX])
{
	struct snapshot *snapshot = xnew(struct snapshot);
	cleanup(build_free) struct snapshot_build build = {profile, query, snapshot};
	struct time_window window = counted_window(profile, query);
	struct span span = window_span(profile, &window, &profile->sampled.history);

	query_copy(query, &snapshot->query);
	snapshot->facts = profile->facts;
	if (query->no_cmdline)
		snapshot->facts.title[0] = '\0';
	memcpy(build.exponents, exponents, sizeof(build.exponents));
	choose_columns(&build);
	choose_wait_column(&build);
	set_column_times(snapshot, span, profile->history_from);
	if (query->timeline_bins)
		lanes_create(snapshot, profile->sampled.history.slices.count);
	selection_init(&build.selection, profile, query);
	if (query->no_idle || snapshot->waits.column != NO_COLUMN)
		selection_find_idle(&build.selection, span);
	if (query->no_idle && snapshot->lanes)
		find_idle_threads(&profile->tables, &profile->sampled,
				  whole_span(&profile->sampled.history), &build.always_idle);
	call_tree_init(&build.tree, snapshot, folded_tree_for(profile, &query->folding, query->dso),
		       build.selection.dso);

	for (const struct slice *slice = span.first; slice != span.end; slice++) {
		count_slice(&build, slice);
		if (build.counts_calls)
			count_call_costs(&build, slice);
	}
	if (snapshot->lanes) {
		vec_each(slice, &profile->sampled.history.slices)
			fill_lanes(&build, slice);
		lanes_finish(snapshot);
	}
	if (snapshot_baseline(snapshot))
		count_baseline(&build);
	for (uint32_t column = 0; column < snapshot->column_count; column++)
		exponents[column] = weight_exponent(build.sums[column]);
	if (memcmp(build.exponents, exponents, sizeof(build.exponents)) != 0) {
		snapshot_destroy(snapshot);
		return NULL;
	}

	accumulate_trends(snapshot);
	call_tree_label_libraries(&build.tree);
	call_tree_sum(&build.tree);
	snapshot_sort_rows(snapshot);
	backtrace_tally_finish(&build.backtraces, snapshot);
	thread_weights_finish(snapshot);
	find_missing_fields(profile, snapshot);
	usage_summarise(profile, snapshot);
	vec_each(process, &snapshot->processes)
		process->identity =
			row_identity(&build, &(struct labels){.identity = process->identity});
	return snapshot;
}

struct snapshot *profile_snapshot(struct profile *profile, const struct query *query)
{
	uint32_t exponents[COLUMNS_MAX] = {0};
	struct snapshot *snapshot;

	while (!(snapshot = try_snapshot(profile, query, exponents)))
		continue;
	return snapshot;
}

void snapshot_destroy(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	query_free(&snapshot->query);
	vec_free(&snapshot->events);
	vec_free(&snapshot->event_samples);
	vec_free(&snapshot->functions);
	vec_free(&snapshot->nodes);
	vec_free(&snapshot->selves);
	vec_free(&snapshot->totals);
	vec_free(&snapshot->files);
	map_free(&snapshot->call_costs);
	durations_destroy(snapshot->durations);
	wait_reasons_destroy(snapshot->waits.reasons);
	waker_list_destroy(snapshot->waits.wakers);
	vec_free(&snapshot->identities);
	vec_free(&snapshot->threads);
	vec_free(&snapshot->processes);
	thread_weights_destroy(snapshot->thread_weights);
	vec_free(&snapshot->label_rows);
	vec_free(&snapshot->libraries);
	vec_free(&snapshot->backtraces);
	arena_free(&snapshot->arena);
	free(snapshot);
}
