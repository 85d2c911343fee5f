/* Answers a query: one pass over the window's samples, which fills in a snapshot. */
#include "core/profile/query/call_tree.h"
#include "core/profile/query/grouping.h"
#include "core/profile/query/selection.h"
#include "core/profile/query/time_bins.h"

#define NO_COLUMN UINT32_MAX

/* Entries. Much further ahead, the stack that one branches off is often not folded yet. */
#define LOOKAHEAD 3

/* What the query makes of one set of labels, worked out once. */
struct verdict {
	const struct labels *labels;
	uint32_t column;
	bool selected;
	bool through_root;
	bool per_sample; /* each sample weighs `sample_weight` */
	uint64_t sample_weight;

	/* Made when first needed, so that no row or root is empty. Each is its place plus one. */
	uint32_t root, thread, capture;
};

struct answer {
	struct profile *profile;
	const struct query *query;
	struct snapshot *snapshot;
	struct selection selection;
	struct call_tree tree;
	uint32_t column_events[COLUMNS_MAX];
	bool in_baseline;

	VEC(struct verdict) verdicts;
	struct map verdict_of, thread_rows, capture_rows; /* places plus one */
	VEC(uint32_t) backtrace_rows; /* by leaf, twice over: see count_backtrace */
};

static void add_column(struct answer *answer, const struct dataset *dataset, uint32_t event)
{
	struct snapshot *snapshot = answer->snapshot;
	struct column column = {.event.name = "",
				.is_baseline = dataset == &answer->profile->baseline};
	enum weighting weight = answer->query->weight;

	column.is_other_run = column.is_baseline && answer->profile->baseline_is_foreign;
	if (event < dataset->events.count)
		column.event = dataset->events.items[event];
	column.event.name = arena_strdup(&snapshot->arena, column.event.name);
	column.unit =
		weight == WEIGH_SAMPLES || weight == WEIGH_FIELD ? UNIT_EVENTS : column.event.unit;
	answer->column_events[snapshot->column_count] = event;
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

static void choose_columns(struct answer *answer)
{
	struct snapshot *snapshot = answer->snapshot;
	const struct profile *profile = answer->profile;
	const struct dataset *sampled = &profile->sampled;
	bool all_fit = sampled->events.count <= EVENT_COLUMNS_MAX;

	add_column(answer, sampled, answer->query->event);
	for (uint32_t event = 0; event < sampled->events.count; event++) {
		uint64_t samples = sampled->event_samples.items[event];

		vec_push(&snapshot->events, sampled->events.items[event]);
		vec_last(&snapshot->events).name =
			arena_strdup(&snapshot->arena, sampled->events.items[event].name);
		vec_push(&snapshot->event_samples, samples);
		if (query_has_event(answer->query, event) && event != answer->query->event &&
		    (all_fit || samples) && snapshot->column_count < EVENT_COLUMNS_MAX)
			add_column(answer, sampled, event);
	}
	if (answer->query->compare && profile->has_baseline)
		add_column(answer, &profile->baseline,
			   baseline_event(&profile->baseline, snapshot->columns[0].event.name));
}

static uint32_t column_of(const struct answer *answer, uint32_t event)
{
	for (uint32_t column = 0; column < answer->snapshot->column_count; column++)
		if (answer->column_events[column] == event &&
		    answer->snapshot->columns[column].is_baseline == answer->in_baseline)
			return column;
	return NO_COLUMN;
}

static struct verdict *verdict_on(struct answer *answer, uint32_t id)
{
	uint64_t key = pair_key(answer->in_baseline, id), place = map_get(&answer->verdict_of, key);

	if (likely(place))
		return &answer->verdicts.items[place - 1];

	const struct query *query = answer->query;
	const struct labels *labels = &answer->profile->tables.labels.items[id];
	bool foreign = answer->in_baseline && answer->profile->baseline_is_foreign;
	struct verdict verdict = {
		.labels = labels,
		.column = column_of(answer, labels->event),
		.selected = selects_labels(&answer->selection, labels, foreign),
		.through_root = is_under_root(query, labels, query->through),
	};

	verdict.per_sample = weight_per_sample(query, labels, &verdict.sample_weight);
	vec_push(&answer->verdicts, verdict);
	map_put(&answer->verdict_of, key, answer->verdicts.count);
	return &vec_last(&answer->verdicts);
}

static uint64_t weight_of(const struct verdict *verdict, const struct entry *entry)
{
	return verdict->per_sample ? entry->samples * verdict->sample_weight : entry->weight;
}

static uint32_t root_of(struct answer *answer, struct verdict *verdict)
{
	if (!verdict->root) {
		autofree char *group = group_name(answer->query, verdict->labels);
		autofree char *cut = cut_name(verdict->labels);
		uint32_t root = group ? call_tree_root(&answer->tree, ROOT_NODE, group) : ROOT_NODE;

		verdict->root = 1 + (cut ? call_tree_root(&answer->tree, root, cut) : root);
	}
	return verdict->root - 1;
}

static struct thread_row *thread_of(struct answer *answer, struct verdict *verdict)
{
	struct snapshot *snapshot = answer->snapshot;
	const struct labels *labels = verdict->labels;

	if (!verdict->thread) {
		uint64_t key =
			hash_combine((uintptr_t)labels->comm, pair_key(labels->pid, labels->tid));

		if (!map_get(&answer->thread_rows, key)) {
			struct thread_row row = {.pid = labels->pid, .tid = labels->tid};
			size_t lane = answer->query->timeline_bins * sizeof(*row.lane);

			row.comm = arena_strdup(&snapshot->arena, labels->comm ?: "");
			row.process = arena_strdup(&snapshot->arena, labels->process) ?: row.comm;
			row.lane = lane ? arena_alloc(&snapshot->arena, lane) : NULL;
			vec_push(&snapshot->threads, row);
			map_put(&answer->thread_rows, key, snapshot->threads.count);
		}
		verdict->thread = (uint32_t)map_get(&answer->thread_rows, key);
		snapshot->threads.items[verdict->thread - 1].selected |= verdict->selected;
	}
	return &snapshot->threads.items[verdict->thread - 1];
}

static struct capture_row *capture_of(struct answer *answer, struct verdict *verdict)
{
	struct snapshot *snapshot = answer->snapshot;
	const char *text = verdict->labels->capture;

	if (!verdict->capture && !map_get(&answer->capture_rows, (uintptr_t)text)) {
		vec_push(&snapshot->captures,
			 (struct capture_row){arena_strdup(&snapshot->arena, text)});
		map_put(&answer->capture_rows, (uintptr_t)text, snapshot->captures.count);
	}
	verdict->capture = verdict->capture ?: map_get(&answer->capture_rows, (uintptr_t)text);
	return &snapshot->captures.items[verdict->capture - 1];
}

/* The node of the innermost frame that was joined on. */
static uint32_t joint_of(struct answer *answer, struct verdict *verdict, uint32_t stack)
{
	const struct stack *stacks = answer->profile->tables.stacks.items;
	uint32_t depth = 0;

	for (uint32_t at = stack; at; at = stacks[at].parent)
		depth++;
	for (; depth > verdict->labels->joined; depth--)
		stack = stacks[stack].parent;

	uint32_t folded = fold_prefix(answer->tree.folded, stack);

	return folded ? call_tree_place(&answer->tree, root_of(answer, verdict), folded) : 0;
}

static void count_backtrace(struct answer *answer, struct verdict *verdict,
			    const struct entry *entry, uint32_t leaf)
{
	struct snapshot *snapshot = answer->snapshot;
	enum stack_status status = verdict->labels->status;

	/* Each kind of cut has a root of its own, so only whole and joined stacks share a leaf. */
	vec_extend(&answer->backtrace_rows, 2 * snapshot->nodes.count);

	uint32_t *place =
		&answer->backtrace_rows.items[2 * (size_t)leaf + (status == STACK_JOINED)];

	if (!*place) {
		vec_push(&snapshot->backtraces, (struct backtrace){.leaf = leaf, .status = status});
		*place = (uint32_t)snapshot->backtraces.count;
	}

	struct backtrace *backtrace = &snapshot->backtraces.items[*place - 1];

	backtrace->samples += entry->samples;
	backtrace->weight += weight_of(verdict, entry);

	/* A collapsed recursion may have folded the joint away. A child's place is the higher. */
	if (status == STACK_JOINED && !answer->query->folding.collapse_recursion) {
		uint32_t joint = joint_of(answer, verdict, entry->stack);

		backtrace->joined = MAX(backtrace->joined, joint);
	}
}

static void count_in_rows(struct answer *answer, struct verdict *verdict, const struct entry *entry)
{
	struct thread_row *thread = thread_of(answer, verdict);

	thread->weight[verdict->column] += weight_of(verdict, entry);
	if (verdict->column != 0)
		return;
	thread->samples += entry->samples;
	if (verdict->labels->capture)
		capture_of(answer, verdict)->weight += weight_of(verdict, entry);
}

static void count_slice(struct answer *answer, const struct slice *slice)
{
	struct snapshot *snapshot = answer->snapshot;
	struct spread trend = spread_over(slice, snapshot->from, snapshot->to, TREND_BINS);
	struct spread activity = spread_over(slice, snapshot->from, snapshot->to, ACTIVITY_BINS);
	uint64_t before = snapshot->columns[0].weight;

	vec_each(entry, &slice->entries) {
		struct verdict *verdict = verdict_on(answer, entry->labels);
		uint32_t column = verdict->column;

		if (column == 0)
			snapshot->unfiltered_samples += entry->samples;
		if (column == NO_COLUMN ||
		    !selects_stack(&answer->selection, entry->stack, verdict->through_root))
			continue;
		if (!answer->in_baseline || !answer->profile->baseline_is_foreign)
			count_in_rows(answer, verdict, entry);
		if (!verdict->selected)
			continue;

		if (&vec_last(&slice->entries) - entry >= LOOKAHEAD)
			fold_prefetch(answer->tree.folded, entry[LOOKAHEAD].stack);

		uint64_t weight = weight_of(verdict, entry);
		uint32_t folded = fold_stack(answer->tree.folded, entry->stack);
		uint32_t leaf = call_tree_place(&answer->tree, root_of(answer, verdict), folded);

		snapshot->selves.items[(size_t)leaf * snapshot->column_count + column] += weight;
		snapshot->columns[column].samples += entry->samples;
		snapshot->columns[column].weight += weight;
		if (column != 0)
			continue;
		snapshot->statuses[verdict->labels->status] += entry->samples;
		add_spread(snapshot->functions.items[snapshot->nodes.items[leaf].function].trend,
			   &trend, weight);
		if (answer->query->backtraces)
			count_backtrace(answer, verdict, entry, leaf);
	}
	add_spread(snapshot->activity, &activity, snapshot->columns[0].weight - before);
}

static void draw_lanes(struct answer *answer, const struct slice *slice)
{
	const struct snapshot *snapshot = answer->snapshot;
	struct spread spread = spread_over(slice, snapshot->history_from, snapshot->facts.duration,
					   answer->query->timeline_bins);

	vec_each(entry, &slice->entries) {
		struct verdict *verdict = verdict_on(answer, entry->labels);

		if (verdict->column == 0 &&
		    selects_stack(&answer->selection, entry->stack, verdict->through_root))
			add_spread(thread_of(answer, verdict)->lane, &spread,
				   weight_of(verdict, entry));
	}
}

#define HEAVIER_FIRST(type, weight, tie)                                                           \
	static int heavier_##type(const void *left, const void *right)                             \
	{                                                                                          \
		const struct type *a = left, *b = right;                                           \
		return COMPARE(b->weight, a->weight) ?: (tie);                                     \
	}

HEAVIER_FIRST(thread_row, weight[0], COMPARE(a->tid, b->tid) ?: strcmp(a->comm, b->comm))
HEAVIER_FIRST(capture_row, weight, strcmp(a->text, b->text))
HEAVIER_FIRST(library_row, self[0], strcmp(a->library.name, b->library.name))
HEAVIER_FIRST(backtrace, weight, COMPARE(a->leaf, b->leaf))

/* Keeps the heaviest. Sorting a million to show a screenful would be most of the query's time. */
static void keep_heaviest_backtraces(struct snapshot *snapshot, size_t wanted)
{
	struct backtrace *all = snapshot->backtraces.items;
	size_t kept = 0;
	bool has_floor = false;

	for (size_t i = 0; i < snapshot->backtraces.count; i++) {
		if (has_floor && heavier_backtrace(&all[i], &all[wanted - 1]) > 0)
			continue;
		all[kept++] = all[i];
		if (kept / 2 >= wanted) {
			qsort(all, kept, sizeof(*all), heavier_backtrace);
			kept = wanted;
			has_floor = true;
		}
	}
	snapshot->backtraces.count = kept;
	vec_sort(&snapshot->backtraces, heavier_backtrace);
	snapshot->backtraces.count = MIN(kept, wanted);
}

static void answer_free(struct answer *answer)
{
	selection_free(&answer->selection);
	call_tree_free(&answer->tree);
	vec_free(&answer->verdicts);
	map_free(&answer->verdict_of);
	map_free(&answer->thread_rows);
	map_free(&answer->capture_rows);
	vec_free(&answer->backtrace_rows);
}

struct snapshot *profile_snapshot(struct profile *profile, const struct query *query)
{
	struct snapshot *snapshot = xnew(struct snapshot);
	cleanup(answer_free) struct answer answer = {profile, query, snapshot};
	struct span span = query_span(profile, query, &profile->sampled.history);

	query_copy(query, &snapshot->query);
	snapshot->facts = profile->facts;
	snapshot->history_from = profile->history_from;
	snapshot->from = span.from;
	snapshot->to = span.to;
	choose_columns(&answer);
	selection_init(&answer.selection, profile, query);
	call_tree_init(&answer.tree, snapshot, folded_tree_for(profile, &query->folding),
		       answer.selection.dso);

	for (const struct slice *slice = span.first; slice != span.end; slice++)
		count_slice(&answer, slice);
	if (query->timeline_bins)
		vec_each(slice, &profile->sampled.history.slices)
			draw_lanes(&answer, slice);
	answer.in_baseline = true;
	if (snapshot_baseline(snapshot) && profile->baseline_is_foreign)
		call_tree_match_by_name(&answer.tree);
	if (snapshot_baseline(snapshot))
		vec_each(slice, &profile->baseline.history.slices)
			count_slice(&answer, slice);

	call_tree_sum(&answer.tree);
	vec_sort(&snapshot->threads, heavier_thread_row);
	vec_sort(&snapshot->captures, heavier_capture_row);
	vec_sort(&snapshot->libraries, heavier_library_row);
	keep_heaviest_backtraces(snapshot, query->backtraces);
	return snapshot;
}
