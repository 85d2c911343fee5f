#include "core/profile/query/snapshot.h"

#include <math.h>

#include "core/base/vec_map.h"
#include "core/profile/query/call_costs.h"
#include "core/profile/query/call_tree.h"
#include "core/profile/query/durations.h"
#include "core/profile/query/grouping.h"
#include "core/profile/query/idle_threads.h"
#include "core/profile/query/lanes.h"
#include "core/profile/query/row_order.h"
#include "core/profile/query/selection.h"
#include "core/profile/query/time_bins.h"
#include "core/profile/query/wait_reasons.h"
#include "core/profile/query/wait_stacks.h"
#include "core/profile/query/waker_list.h"
#include "core/profile/query/weighing.h"

/* Entries to prefetch ahead. Much further ahead, a stack's callers are often not folded yet. */
#define LOOKAHEAD 3

/* The result of applying the query to one set of labels, computed once. */
struct label_match {
	const struct labels *labels;
	uint32_t column;
	bool is_kept; /* see judge_sample */
	bool is_in_lanes;
	struct length_verdict length;
	bool selected;
	bool through_root;
	struct weigher weigher;
	enum call_role call_role;
	enum wait_kind wait_kind;
	bool is_blocked, is_idle;
	uint32_t part;		 /* of `wall`: see wait_summary. Or 0 */
	struct lane_labels lane; /* if the query wants lanes */

	/* Positions plus one. Each is made at first use, so that no row or root is empty. */
	uint32_t root, thread, label_row;
};

struct snapshot_build {
	struct profile *profile;
	const struct query *query;
	struct snapshot *snapshot;
	struct selection selection;
	struct call_tree tree;
	uint32_t column_events[COLUMNS_MAX];
	bool in_baseline, counts_calls;
	uint32_t exponents[COLUMNS_MAX]; /* what this query divides weights by */
	wide_weight sums[COLUMNS_MAX];	 /* before that division */

	VEC(struct label_match) matches;
	struct map match_of, thread_rows, label_rows; /* positions plus one */
	VEC(uint32_t) backtrace_rows;		      /* two for each leaf: see count_backtrace */
	struct map folded_waits;   /* by stack and kind of wait: the folded node plus one */
	struct map blocking_calls; /* the same, for durations */
	struct map idle_seen;
	struct map always_idle; /* over the whole history, if the lanes need that */
};

static void add_column(struct snapshot_build *build, const struct dataset *dataset, uint32_t event)
{
	struct snapshot *snapshot = build->snapshot;
	struct column column = {.event.name = "",
				.is_baseline = dataset == &build->profile->baseline};

	column.is_other_run = column.is_baseline && build->profile->baseline_is_foreign;
	if (event < dataset->events.count)
		column.event = dataset->events.items[event];
	column.event.name = arena_strdup(&snapshot->arena, column.event.name);

	struct event_info weighed = weighed_event(build->query, &column.event);

	column.unit = weighed.unit;
	column.exponent = weighed.exponent + build->exponents[snapshot->column_count];
	build->column_events[snapshot->column_count] = event;
	snapshot->columns[snapshot->column_count++] = column;
}

/* The baseline's event of the same name, or else its first. */
static uint32_t baseline_event(const struct dataset *baseline, const char *name)
{
	for (uint32_t event = 0; event < baseline->events.count; event++)
		if (same_event(baseline->events.items[event].name, name))
			return event;
	return 0;
}

static void choose_columns(struct snapshot_build *build)
{
	struct snapshot *snapshot = build->snapshot;
	const struct profile *profile = build->profile;
	const struct dataset *sampled = &profile->sampled;
	bool all_fit = sampled->events.count <= EVENT_COLUMNS_MAX;

	add_column(build, sampled, build->query->event);
	for (uint32_t event = 0; event < sampled->events.count; event++) {
		uint64_t samples = sampled->event_samples.items[event];

		vec_push(&snapshot->events, sampled->events.items[event]);
		vec_last(&snapshot->events).name =
			arena_strdup(&snapshot->arena, sampled->events.items[event].name);
		vec_push(&snapshot->event_samples, samples);
		build->counts_calls |= build->query->call_costs &&
				       call_role_of(&vec_last(&snapshot->events)) == CALL_COUNT;
		if (query_has_event(build->query, event) && event != build->query->event &&
		    (all_fit || samples) && snapshot->column_count < EVENT_COLUMNS_MAX)
			add_column(build, sampled, event);
	}
	if (build->query->compare && profile->has_baseline)
		add_column(build, &profile->baseline,
			   baseline_event(&profile->baseline, snapshot->columns[0].event.name));
}

/* Another tool's `wall` does not say whether a thread ran or waited. */
static bool has_states(const struct profile *profile, uint32_t event)
{
	vec_each(labels, &profile->tables.labels)
		if (labels->event == event && (wait_kind_of(labels) != NOT_A_WAIT ||
					       thread_state_in(labels->list) == THREAD_RUNNING))
			return true;
	return false;
}

static void choose_wait_column(struct snapshot_build *build)
{
	struct snapshot *snapshot = build->snapshot;
	const struct profile *profile = build->profile;
	struct wait_summary *waits = &snapshot->waits;

	snapshot->weight_count = snapshot->column_count;
	waits->column = NO_COLUMN;
	waits->lacks_durations =
		snapshot->query.longer_than && !profile_has_label(profile, LABEL_KEY_DURATION);
	waits->lacks_reasons =
		snapshot->query.no_idle && !(has_wait_event(&profile->sampled) &&
					     profile_has_label(profile, LABEL_KEY_REASON));
	waits->lacks_wakers =
		snapshot->query.wakers && !profile_has_label(profile, LABEL_KEY_WAKER);
	if (snapshot->query.wait_style == WAITS_AS_RECORDED)
		return;
	for (uint32_t column = snapshot->column_count; column-- > 0;)
		if (is_wait_event(&snapshot->columns[column].event) &&
		    !snapshot->columns[column].is_baseline)
			waits->column = column;
	if (waits->column != NO_COLUMN &&
	    starts_with(snapshot->columns[waits->column].event.name, "wall") &&
	    has_states(profile, build->column_events[waits->column])) {
		waits->running = snapshot->weight_count++;
		waits->waiting = snapshot->weight_count++;
	}
}

/* Leaves out the time before a column's event was opened. */
static void set_times(struct snapshot *snapshot, struct span span, uint64_t history_from)
{
	snapshot->from = snapshot->to = span.to;
	for (uint32_t i = 0; i < snapshot->column_count; i++) {
		struct column *column = &snapshot->columns[i];

		column->from =
			CLAMP(column->is_baseline ? 0 : column->event.opened, span.from, span.to);
		if (!column->is_baseline)
			snapshot->from = MIN(snapshot->from, column->from);
	}
	snapshot->history_from =
		CLAMP(snapshot->columns[0].event.opened, history_from, snapshot->facts.duration);
}

static uint32_t column_of(const struct snapshot_build *build, uint32_t event)
{
	for (uint32_t column = 0; column < build->snapshot->column_count; column++)
		if (build->column_events[column] == event &&
		    build->snapshot->columns[column].is_baseline == build->in_baseline)
			return column;
	return NO_COLUMN;
}

/* Lost time is neither running nor waiting. */
static void match_wait(const struct snapshot_build *build, struct label_match *match)
{
	const struct wait_summary *waits = &build->snapshot->waits;
	enum thread_state state = thread_state_in(match->labels->list);

	match->wait_kind = wait_kind_of(match->labels);
	if (match->column != waits->column || match->column == NO_COLUMN)
		return;
	match->is_blocked = state == THREAD_BLOCKED;
	match->is_idle = is_idle_thread(&build->selection, match->labels);
	if (match->wait_kind != NOT_A_WAIT)
		match->part = waits->waiting;
	else if (state == THREAD_RUNNING)
		match->part = waits->running;
}

static struct label_match new_match(struct snapshot_build *build, const struct labels *labels)
{
	bool foreign = build->in_baseline && build->profile->baseline_is_foreign;
	struct label_match match = {
		.labels = labels,
		.is_kept = judge_sample(&build->selection, labels).is_kept,
		.length = judge_length(build->selection.dataset, labels, build->query->longer_than),
		.column = column_of(build, labels->event),
		.selected = selects_labels(&build->selection, labels, foreign),
		.through_root = is_under_root(build->query, labels, build->query->through),
		.weigher = weigher_for(build->query, labels),
	};

	if (match.length.each && !match.weigher.per_sample)
		match.weigher = (struct weigher){true, match.length.each};
	match_wait(build, &match);

	/* Lanes cover the whole history, so a thread that is idle only in the window keeps its own.
	 */
	match.is_in_lanes = match.is_kept ||
			    (match.length.is_kept &&
			     !map_get(&build->always_idle, pair_key(labels->pid, labels->tid)));
	if (!build->in_baseline && labels->event < build->snapshot->events.count)
		match.call_role = call_role_of(&build->snapshot->events.items[labels->event]);
	if (build->snapshot->lanes && match.column != NO_COLUMN)
		match.lane = lane_labels_of(build->snapshot, labels, match.column, match.selected);
	return match;
}

static struct label_match *match_labels(struct snapshot_build *build, uint32_t id)
{
	return vec_find_or_add(&build->matches, &build->match_of, pair_key(build->in_baseline, id),
			       new_match(build, &build->profile->tables.labels.items[id]));
}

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

static uint32_t fold_entry(struct snapshot_build *build, const struct label_match *match,
			   const struct entry *entry)
{
	if (match->wait_kind == NOT_A_WAIT || build->query->wait_style == WAITS_AS_RECORDED)
		return fold_stack(build->tree.folded, entry->stack);

	uint64_t key = pair_key(match->wait_kind, entry->stack);
	uint64_t found = map_get(&build->folded_waits, key);

	if (!found) {
		found = 1 + (uint64_t)fold_wait(build->tree.folded, &build->selection, entry->stack,
						match->wait_kind);
		map_put(&build->folded_waits, key, found);
	}
	return (uint32_t)(found - 1);
}

static uint32_t root_of(struct snapshot_build *build, struct label_match *match)
{
	if (!match->root) {
		autofree char *group = group_name(build->query, match->labels);
		autofree char *cut = cut_name(match->labels);
		uint32_t root = group ? call_tree_root(&build->tree, ROOT_NODE, group) : ROOT_NODE;

		match->root = 1 + (cut ? call_tree_root(&build->tree, root, cut) : root);
	}
	return match->root - 1;
}

static struct thread_row new_thread_row(struct snapshot *snapshot, const struct labels *labels)
{
	struct thread_row row = {.pid = labels->pid, .tid = labels->tid};

	row.comm = arena_strdup(&snapshot->arena, labels->comm ?: "");
	row.process = arena_strdup(&snapshot->arena, labels->process) ?: row.comm;
	row.lane = snapshot->query.timeline_bins ? lane_create(snapshot) : NULL;
	return row;
}

static struct thread_row *thread_of(struct snapshot_build *build, struct label_match *match)
{
	struct snapshot *snapshot = build->snapshot;
	const struct labels *labels = match->labels;

	if (!match->thread) {
		uint64_t key =
			hash_combine((uintptr_t)labels->comm, pair_key(labels->pid, labels->tid));
		struct thread_row *row = vec_find_or_add(&snapshot->threads, &build->thread_rows,
							 key, new_thread_row(snapshot, labels));

		row->selected |= match->selected;
		match->thread = (uint32_t)(row - snapshot->threads.items) + 1;
	}
	return &snapshot->threads.items[match->thread - 1];
}

/* The row of the value that the samples have for query.label, or NULL. */
static struct label_row *label_row_of(struct snapshot_build *build, struct label_match *match)
{
	struct snapshot *snapshot = build->snapshot;
	const char *key = build->query->label;
	autofree char *text = key && !match->label_row
				      ? shown_label_value(build->query, key, match->labels)
				      : NULL;

	if (text) {
		const struct label_row *row = vec_find_or_add(
			&snapshot->label_rows, &build->label_rows, hash_text(0, text),
			(struct label_row){arena_strdup(&snapshot->arena, text)});

		match->label_row = (uint32_t)(row - snapshot->label_rows.items) + 1;
	}
	return match->label_row ? &snapshot->label_rows.items[match->label_row - 1] : NULL;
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

	return folded ? call_tree_node(&build->tree, root_of(build, match), folded) : 0;
}

static void count_backtrace(struct snapshot_build *build, struct label_match *match,
			    const struct entry *entry, uint64_t weight, uint32_t leaf)
{
	struct snapshot *snapshot = build->snapshot;
	enum stack_status status = match->labels->status;

	/* Each kind of cut has a root of its own, so only whole and joined stacks share a leaf. */
	vec_extend(&build->backtrace_rows, 2 * snapshot->nodes.count);

	uint32_t *position =
		&build->backtrace_rows.items[2 * (size_t)leaf + (status == STACK_JOINED)];

	if (!*position) {
		vec_push(&snapshot->backtraces, (struct backtrace){.leaf = leaf, .status = status});
		*position = (uint32_t)snapshot->backtraces.count;
	}

	struct backtrace *backtrace = &snapshot->backtraces.items[*position - 1];

	backtrace->samples += entry->samples;
	backtrace->weight += weight;

	/* Collapsing may remove the joined frame. MAX picks the deeper node. */
	if (status == STACK_JOINED && !build->query->folding.collapse_recursion) {
		uint32_t joined = innermost_joined(build, match, entry->stack);

		backtrace->joined = MAX(backtrace->joined, joined);
	}
}

/* Rows that the filters exclude are not in the column's sum, so they alone may saturate. */
static void count_in_rows(struct snapshot_build *build, struct label_match *match,
			  const struct entry *entry, uint64_t weight)
{
	struct thread_row *thread = thread_of(build, match);

	thread->weight[match->column] = add_saturating(thread->weight[match->column], weight);
	if (match->part)
		thread->weight[match->part] = add_saturating(thread->weight[match->part], weight);
	if (match->column != 0)
		return;
	thread->samples += entry->samples;

	struct label_row *label = label_row_of(build, match);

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
			.node = call_tree_node(&build->tree, root_of(build, match), folded),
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
	snapshot->statuses[labels->status] += samples;
	snapshot->status_weights[labels->status] += weight;
	if (snapshot->query.folding.frames == FRAMES_NATIVE)
		return;
	snapshot->scripts.samples[labels->script] += samples;
	snapshot->script_weights.samples[labels->script] += weight;
}

static void count_idle_thread(struct snapshot_build *build, const struct label_match *match,
			      const struct entry *entry)
{
	if (!match->selected ||
	    !selects_stack(&build->selection, entry->stack, match->through_root))
		return;
	map_put(&build->idle_seen, pair_key(match->labels->pid, match->labels->tid), true);
	build->snapshot->waits.idle_threads = (uint32_t)build->idle_seen.count;
}

static void count_wait(struct snapshot_build *build, const struct label_match *match,
		       struct entry weighed, uint32_t leaf)
{
	struct snapshot *snapshot = build->snapshot;

	if (match->part)
		snapshot->selves.items[(size_t)leaf * snapshot->weight_count + match->part] +=
			weighed.weight;
	if (match->is_idle)
		snapshot->waits.of_idle += weighed.weight;
	wait_reasons_count(snapshot, leaf, match->labels, weighed.weight);
	if (match->is_blocked && build->query->wakers && build->query->wait_style == WAITS_IN_LIST)
		waker_list_count(snapshot, build->tree.folded, &build->selection, leaf, &weighed);
}

static uint32_t blocking_call(struct snapshot_build *build, const struct label_match *match,
			      uint32_t stack, uint32_t folded)
{
	uint64_t key = pair_key(match->wait_kind, stack);

	if (!map_get(&build->blocking_calls, key))
		map_put(&build->blocking_calls, key,
			1 + (uint64_t)fold_blocking_call(build->tree.folded, stack,
							 match->wait_kind, folded));
	return (uint32_t)(map_get(&build->blocking_calls, key) - 1);
}

static void count_duration(struct snapshot_build *build, struct label_match *match,
			   const struct entry *entry, uint32_t folded)
{
	uint64_t time = entry->weight;

	if (match->length.each && __builtin_mul_overflow(match->length.each, entry->samples, &time))
		time = UINT64_MAX;
	if (match->wait_kind != NOT_A_WAIT && match->call_role != CALL_TIME)
		folded = blocking_call(build, match, entry->stack, folded);
	durations_count(build->snapshot,
			call_tree_node(&build->tree, root_of(build, match), folded), match->column,
			match->labels, entry->samples, time);
}

static void count_slice(struct snapshot_build *build, const struct slice *slice)
{
	struct snapshot *snapshot = build->snapshot;
	uint64_t from = snapshot->columns[0].from, before = snapshot->columns[0].weight;
	struct time_bins trend = time_bins_for(slice, from, snapshot->to, TREND_BINS);
	struct time_bins activity = time_bins_for(slice, from, snapshot->to, ACTIVITY_BINS);

	vec_each(entry, &slice->entries) {
		struct label_match *match = match_labels(build, entry->labels);
		uint32_t column = match->column;

		if (column == 0)
			snapshot->unfiltered_samples += entry->samples;
		if (match->is_idle)
			count_idle_thread(build, match, entry);
		if (column == NO_COLUMN || !selects_entry(build, match, entry))
			continue;

		wide_weight exact = weight_of(match, entry);
		uint64_t weight = scale_weight(exact, build->exponents[column]);

		if (!build->in_baseline || !build->profile->baseline_is_foreign)
			count_in_rows(build, match, entry, weight);
		if (!match->selected)
			continue;

		if (&vec_last(&slice->entries) - entry >= LOOKAHEAD)
			fold_prefetch(build->tree.folded, entry[LOOKAHEAD].stack);

		uint32_t folded = fold_entry(build, match, entry);
		uint32_t leaf = call_tree_node(&build->tree, root_of(build, match), folded);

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
		if (build->query->backtraces)
			count_backtrace(build, match, entry, weight, leaf);
	}
	time_bins_add(snapshot->activity, &activity, (float)(snapshot->columns[0].weight - before));
}

static void fill_lanes(struct snapshot_build *build, const struct slice *slice)
{
	lanes_enter_slice(build->snapshot, slice);
	vec_each(entry, &slice->entries) {
		struct label_match *match = match_labels(build, entry->labels);

		if (match->column != NO_COLUMN && match->is_in_lanes &&
		    selects_stack(&build->selection, entry->stack, match->through_root))
			lane_add(build->snapshot, thread_of(build, match)->lane, &match->lane,
				 entry, (double)weight_of(match, entry));
	}
}

static void build_free(struct snapshot_build *build)
{
	selection_free(&build->selection);
	call_tree_free(&build->tree);
	vec_free(&build->matches);
	map_free(&build->match_of);
	map_free(&build->thread_rows);
	map_free(&build->label_rows);
	vec_free(&build->backtrace_rows);
	map_free(&build->folded_waits);
	map_free(&build->blocking_calls);
	map_free(&build->idle_seen);
	map_free(&build->always_idle);
}

static struct span whole_span(const struct history *history)
{
	if (!history->slices.count)
		return (struct span){0};
	return (struct span){.first = history->slices.items,
			     .end = &vec_last(&history->slices) + 1};
}

static void count_baseline(struct snapshot_build *build)
{
	struct profile *profile = build->profile;
	const struct history *history = &profile->baseline.history;

	build->in_baseline = true;
	build->selection.dataset = &profile->baseline;
	if (profile->baseline_is_foreign)
		call_tree_match_by_name(&build->tree);

	/* Another run has other threads. */
	if (profile->baseline_is_foreign && build->query->no_idle)
		selection_find_idle(&build->selection, whole_span(history));
	vec_each(slice, &history->slices)
		count_slice(build, slice);
}

/* Returns NULL if the weights do not fit with these exponents, and sets those that they need. */
static struct snapshot *try_snapshot(struct profile *profile, const struct query *query,
				     uint32_t exponents[COLUMNS_MAX])
{
	struct snapshot *snapshot = xnew(struct snapshot);
	cleanup(build_free) struct snapshot_build build = {profile, query, snapshot};
	struct span span = window_span(profile, &query->window, &profile->sampled.history);

	query_copy(query, &snapshot->query);
	snapshot->facts = profile->facts;
	memcpy(build.exponents, exponents, sizeof(build.exponents));
	choose_columns(&build);
	choose_wait_column(&build);
	set_times(snapshot, span, profile->history_from);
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

	call_tree_label_libraries(&build.tree);
	call_tree_sum(&build.tree);
	snapshot_sort_rows(snapshot);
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

double column_value(const struct column *column, uint64_t weight)
{
	return (double)weight * pow(10, column->exponent);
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
	vec_free(&snapshot->threads);
	vec_free(&snapshot->label_rows);
	vec_free(&snapshot->libraries);
	vec_free(&snapshot->backtraces);
	arena_free(&snapshot->arena);
	free(snapshot);
}

const struct function *snapshot_find(const struct snapshot *snapshot, function_id id)
{
	vec_each(function, &snapshot->functions)
		if (function->id == id)
			return function;
	return NULL;
}

bool snapshot_has_go_waits(const struct snapshot *snapshot)
{
	static const char *const names[] = {"runtime.futex",	 "runtime.mcall",  "runtime.mstart",
					    "runtime.epollwait", "runtime.usleep", NULL};

	if (snapshot->waits.column == NO_COLUMN)
		return false;
	vec_each(function, &snapshot->functions)
		if (function->total[snapshot->waits.column] &&
		    starts_with_any(function->name, names))
			return true;
	return false;
}

void snapshot_explain_baseline(const struct snapshot *snapshot, struct notices *notices)
{
	const struct column *current = &snapshot->columns[0];
	const struct column *baseline = &snapshot->columns[snapshot_baseline(snapshot)];

	if (baseline == current)
		return;

	/* Folded text has no event name, so its event is called "samples". */
	bool has_folded = same_text(current->event.name, "samples") ||
			  same_text(baseline->event.name, "samples");

	if (!baseline->samples)
		notice_warning(notices, "baseline-no-match");
	else if (same_event(current->event.name, baseline->event.name))
		return;
	else if (!has_folded)
		notice_warning(notices, "baseline-other-event", current->event.name,
			       baseline->event.name);
	else if (snapshot->query.folding.own_code)
		notice_warning(notices, "baseline-own-code");
}
