#include "core/profile/snapshot/snapshot_waits.h"

#include "core/profile/query/waits/durations.h"
#include "core/profile/query/waits/wait_reasons.h"
#include "core/profile/query/waits/waker_list.h"

/* Another tool's `wall` does not say whether a thread ran or waited. */
static bool has_states(const struct profile *profile, uint32_t event)
{
	vec_each(labels, &profile->tables.labels)
		if (labels->event == event && (wait_kind_of(labels) != NOT_A_WAIT ||
					       thread_state_in(labels->list) == THREAD_RUNNING))
			return true;
	return false;
}

void choose_wait_column(struct snapshot_build *build)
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

uint32_t fold_entry(struct snapshot_build *build, const struct label_match *match,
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

void count_idle_thread(struct snapshot_build *build, const struct label_match *match,
		       const struct entry *entry)
{
	if (!match->selected ||
	    !selects_stack(&build->selection, entry->stack, match->through_root))
		return;
	map_put(&build->idle_seen, pair_key(match->labels->pid, match->labels->tid), true);
	build->snapshot->waits.idle_threads = (uint32_t)build->idle_seen.count;
}

void count_wait(struct snapshot_build *build, const struct label_match *match, struct entry weighed,
		uint32_t leaf)
{
	struct snapshot *snapshot = build->snapshot;

	if (match->part)
		snapshot->selves.items[(size_t)leaf * snapshot->weight_count + match->part] +=
			weighed.weight;
	if (match->is_idle)
		snapshot->waits.of_idle += weighed.weight;
	wait_reasons_count(snapshot, leaf, &match->why, weighed.weight);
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

void count_duration(struct snapshot_build *build, struct label_match *match,
		    const struct entry *entry, uint32_t folded)
{
	uint64_t time = entry->weight;

	if (match->length.each && __builtin_mul_overflow(match->length.each, entry->samples, &time))
		time = UINT64_MAX;
	if (match->wait_kind != NOT_A_WAIT && match->call_role != CALL_TIME)
		folded = blocking_call(build, match, entry->stack, folded);
	durations_count(build->snapshot,
			call_tree_node(&build->tree, match_root(build, match), folded),
			match->column, match->labels, entry->samples, time);
}
