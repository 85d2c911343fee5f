#include "core/profile/snapshot/label_match.h"

#include "core/base/vec_map.h"
#include "core/profile/query/grouping.h"
#include "core/profile/snapshot/snapshot_columns.h"
#include "core/profile/snapshot/snapshot_identities.h"

/* Lost time is neither running nor waiting. */
static void match_wait(const struct snapshot_build *build, struct label_match *match)
{
	const struct wait_summary *waits = &build->snapshot->waits;
	enum thread_state state = thread_state_in(match->labels->list);

	match->wait_kind = wait_kind_of(match->labels);
	if (match->column != waits->column || match->column == NO_COLUMN)
		return;
	match->why = labelled_reason_of(build->snapshot, match->labels);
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
		.column = column_of_event(build, labels->event),
		.selected = selects_labels(&build->selection, labels, foreign),
		.through_root = is_under_root(build->query, labels, build->query->through),
		.weigher = weigher_for(build->query, labels),
	};

	if (match.length.each && !match.weigher.per_sample)
		match.weigher = (struct weigher){true, match.length.each};
	match_wait(build, &match);

	/* Lanes cover the whole history, so a thread idle only in the window keeps its own. */
	match.is_in_lanes = match.is_kept ||
			    (match.length.is_kept &&
			     !map_get(&build->always_idle, pair_key(labels->pid, labels->tid)));
	if (!build->in_baseline && labels->event < build->snapshot->events.count)
		match.call_role = call_role_of(&build->snapshot->events.items[labels->event]);
	if (build->snapshot->lanes && match.column != NO_COLUMN)
		match.lane = lane_labels_of(build->snapshot, labels, match.column, match.selected);
	return match;
}

struct label_match *match_labels(struct snapshot_build *build, uint32_t id)
{
	return vec_find_or_add(&build->matches, &build->match_of, pair_key(build->in_baseline, id),
			       new_match(build, &build->profile->tables.labels.items[id]));
}

uint32_t match_root(struct snapshot_build *build, struct label_match *match)
{
	if (!match->root) {
		autofree char *group = group_name(build->query, match->labels);
		autofree char *cut = cut_name(match->labels);
		uint32_t root = group ? call_tree_root(&build->tree, ROOT_NODE, group) : ROOT_NODE;

		match->root = 1 + (cut ? call_tree_root(&build->tree, root, cut) : root);
	}
	return match->root - 1;
}

struct process_life *match_life(struct snapshot_build *build, struct label_match *match)
{
	const struct labels *labels = match->labels;

	if (!match->life)
		match->life = concurrency_life(
			&build->concurrency, build->snapshot, labels->pid,
			latest_identity(&build->profile->tables.identities, labels->identity));
	return match->life;
}

static void name_row(struct snapshot *snapshot, const struct labels *labels, struct thread_row *row)
{
	row->comm = arena_strdup(&snapshot->arena, labels->comm ?: "");
	row->process = arena_strdup(&snapshot->arena, labels->process) ?: row->comm;
}

static struct thread_row new_thread_row(struct snapshot_build *build, struct label_match *match)
{
	struct snapshot *snapshot = build->snapshot;
	struct thread_row row = {.pid = match->labels->pid,
				 .tid = match->labels->tid,
				 .number = (uint32_t)snapshot->threads.count};

	name_row(snapshot, match->labels, &row);
	row.lane = snapshot->query.timeline_bins ? lane_create(snapshot, match_life(build, match))
						 : NULL;
	return row;
}

struct thread_row *match_thread(struct snapshot_build *build, struct label_match *match)
{
	struct snapshot *snapshot = build->snapshot;
	const struct labels *labels = match->labels;

	if (!match->thread) {
		uint64_t started = labels->identity ? labels->identity->started : 0;

		/* A main thread has one lane, although it has its parent's name until exec. */
		bool has_one_lane =
			snapshot->lanes && labels->identity && labels->tid == labels->pid;
		uint64_t key = hash_combine(
			hash_combine(has_one_lane ? 0 : (uintptr_t)labels->comm, started),
			pair_key(labels->pid, labels->tid));
		struct thread_row *row = vec_find_or_add(&snapshot->threads, &build->thread_rows,
							 key, new_thread_row(build, match));

		row->identity = row->identity ?: row_identity(build, labels);
		if (has_one_lane && row->identity &&
		    same_text(labels->identity->name, row->identity->name) &&
		    !same_text(labels->comm, row->comm))
			name_row(snapshot, labels, row);
		row->selected |= match->selected;
		match->thread = (uint32_t)(row - snapshot->threads.items) + 1;
	}
	return &snapshot->threads.items[match->thread - 1];
}

struct label_row *match_label_row(struct snapshot_build *build, struct label_match *match)
{
	struct snapshot *snapshot = build->snapshot;
	const char *key = build->query->label;

	if (!match->label_row && !match->lacks_label) {
		autofree char *text =
			key ? shown_label_value(build->query, key, match->labels) : NULL;

		match->lacks_label = !text;
		if (!text)
			return NULL;

		const struct label_row *row = vec_find_or_add(
			&snapshot->label_rows, &build->label_rows, hash_text(0, text),
			(struct label_row){arena_strdup(&snapshot->arena, text)});

		match->label_row = (uint32_t)(row - snapshot->label_rows.items) + 1;
	}
	return match->label_row ? &snapshot->label_rows.items[match->label_row - 1] : NULL;
}
