#include "core/profile/snapshot/snapshot_backtraces.h"

#include "core/base/vec_map.h"

_Static_assert(STACK_STATUS_COUNT <= 32, "leaf_kinds has five bits for a status");

static void add_joined(struct backtrace_tally *tally, const struct backtrace *more)
{
	struct backtrace *sum =
		vec_find_or_add(&tally->joined, &tally->joined_rows, more->leaf,
				(struct backtrace){.leaf = more->leaf, .status = STACK_JOINED});

	sum->samples += more->samples;
	sum->weight += more->weight;

	/* MAX picks the deeper node. */
	sum->joined = MAX(sum->joined, more->joined);
}

void backtrace_tally_add(struct backtrace_tally *tally, const struct backtrace *more)
{
	if (more->leaf >= tally->kinds.count) {
		size_t count = ALIGN_UP((size_t)more->leaf + 1, 256);

		vec_extend(&tally->kinds, count);
		vec_extend(&tally->samples, count);
	}

	struct leaf_kinds *kinds = &tally->kinds.items[more->leaf];

	if (more->status == STACK_JOINED) {
		kinds->joined_first |= !kinds->has_unjoined;
		kinds->has_joined = true;
		add_joined(tally, more);
		return;
	}
	if (!kinds->has_unjoined)
		kinds->status = more->status;
	kinds->has_unjoined = true;
	tally->samples.items[more->leaf] += more->samples;
}

static int heavier_backtrace(const void *left, const void *right)
{
	const struct backtrace *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->leaf, b->leaf);
}

static void keep_heaviest(struct snapshot *snapshot)
{
	vec_sort(&snapshot->backtraces, heavier_backtrace);
	snapshot->backtraces.count = MIN(snapshot->backtraces.count, snapshot->query.backtraces);
}

/* A partial sort: sorting a million to show a screenful would dominate the query's time. */
static void offer(struct snapshot *snapshot, const struct backtrace *backtrace, uint64_t *cutoff)
{
	if (backtrace->weight < *cutoff)
		return;
	vec_push(&snapshot->backtraces, *backtrace);
	if (snapshot->backtraces.count / 2 < snapshot->query.backtraces)
		return;
	keep_heaviest(snapshot);

	/* Leaves come in order, so a later one of the same weight would sort after these. */
	*cutoff = vec_last(&snapshot->backtraces).weight + 1;
}

void backtrace_tally_finish(const struct backtrace_tally *tally, struct snapshot *snapshot)
{
	uint64_t cutoff = 0;

	for (uint32_t leaf = 0; leaf < tally->kinds.count; leaf++) {
		struct leaf_kinds kinds = tally->kinds.items[leaf];
		const struct backtrace *joined =
			kinds.has_joined
				? &tally->joined.items[map_get(&tally->joined_rows, leaf) - 1]
				: NULL;

		if (joined && kinds.joined_first)
			offer(snapshot, joined, &cutoff);
		if (kinds.has_unjoined) {
			struct backtrace unjoined = {
				.leaf = leaf,
				.status = kinds.status,
				.samples = tally->samples.items[leaf],
				.weight = node_self(snapshot, leaf, 0) -
					  (joined ? joined->weight : 0),
			};

			offer(snapshot, &unjoined, &cutoff);
		}
		if (joined && !kinds.joined_first)
			offer(snapshot, joined, &cutoff);
	}
	keep_heaviest(snapshot);
}

void backtrace_tally_free(struct backtrace_tally *tally)
{
	vec_free(&tally->kinds);
	vec_free(&tally->samples);
	vec_free(&tally->joined);
	map_free(&tally->joined_rows);
}
