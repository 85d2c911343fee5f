#include "tui/views/timeline/timeline_spikes.h"

#include "tui/widgets/process_rows.h"

/* Rates that differ by less than this factor differ only by rounding. */
#define SAME_RATE 1.0001

/* A wait stands out if it is this many times the mean of at least as many others. */
#define OUTLIER_FACTOR 10

struct found_spike {
	struct spike spike;
	const struct lane *lane;
};

typedef VEC(struct found_spike) spike_list;

struct ranked_load {
	double rate;
	size_t position;
};

static double rate_of(const struct slice_load *load)
{
	return load->weight / (double)(load->to - load->from);
}

static int by_rate_descending(const void *left, const void *right)
{
	const struct ranked_load *a = left, *b = right;

	return COMPARE(b->rate, a->rate) ?: COMPARE(a->position, b->position);
}

/* Time that has no slice had no samples, and counts as a rate of 0. */
static double median_rate(const struct snapshot *snapshot, const struct ranked_load *ranked)
{
	uint64_t half = (snapshot->facts.duration - snapshot->history_from) / 2, time = 0;

	for (size_t i = 0; i < snapshot->lanes->load_count; i++) {
		const struct slice_load *load = &snapshot->lanes->loads[ranked[i].position];

		time += load->to - load->from;
		if (time > half)
			return ranked[i].rate;
	}
	return 0;
}

/*
 * Widens [*first, *last] over the adjacent slices whose rate is at least `least`, and marks them
 * as taken. Returns false if it meets one that is taken: this is the side of a higher peak.
 */
static bool take_peak(const struct lanes *lanes, bool *taken, double least, size_t *first,
		      size_t *last)
{
	const struct slice_load *loads = lanes->loads;
	bool stands_alone = true;

	taken[*first] = true;
	while (*first && loads[*first - 1].to == loads[*first].from &&
	       rate_of(&loads[*first - 1]) >= least) {
		if (taken[*first - 1]) {
			stands_alone = false;
			break;
		}
		taken[--*first] = true;
	}
	while (*last + 1 < lanes->load_count && loads[*last + 1].from == loads[*last].to &&
	       rate_of(&loads[*last + 1]) >= least) {
		if (taken[*last + 1])
			return false;
		taken[++*last] = true;
	}
	return stands_alone;
}

/* A peak lasts while the rate is at least halfway from the median to its top. */
static void list_peaks(const struct snapshot *snapshot, spike_list *found)
{
	const struct lanes *lanes = snapshot->lanes;
	autofree struct ranked_load *ranked = xcalloc(lanes->load_count + 1, sizeof(*ranked));
	autofree bool *taken = xcalloc(lanes->load_count + 1, sizeof(*taken));

	for (size_t i = 0; i < lanes->load_count; i++)
		ranked[i] = (struct ranked_load){rate_of(&lanes->loads[i]), i};
	qsort(ranked, lanes->load_count, sizeof(*ranked), by_rate_descending);

	double usual = median_rate(snapshot, ranked);

	for (size_t i = 0; i < lanes->load_count && found->count < LONGEST_KEPT; i++) {
		size_t first = ranked[i].position, last = first;
		const struct slice_load *top = &lanes->loads[first];
		double rate = ranked[i].rate;

		if (rate <= usual * SAME_RATE)
			break;
		if (taken[first] || !take_peak(lanes, taken, (rate + usual) / 2, &first, &last))
			continue;

		struct spike peak = {
			.kind = SPIKE_PEAK,
			.span = {lanes->loads[first].from, lanes->loads[last].to},
			.event = snapshot->query.event,
			.size = rate,
			.usual = usual,
			.is_shared =
				top->rise / (double)(top->to - top->from) <= (rate - usual) / 2,
		};

		vec_push(found, (struct found_spike){peak, top->riser});
	}
}

/*
 * A voluntary wait is mere idleness in a thread that mostly waits so, unless it is a sleep or a
 * transfer that took far longer than the thread's others.
 */
static bool is_idle(const struct snapshot *snapshot, const struct long_wait *wait)
{
	const struct lane *lane = wait->lane;
	uint64_t life = snapshot->waits.running ? lane->tracked
						: snapshot->facts.duration - snapshot->history_from;
	double others = lane->voluntary.ended - 1, duration = (double)wait->duration;

	if (wait->reason == REASON_POLL || wait->reason == REASON_TERMINAL)
		return true;
	if (lane->voluntary.time <= life / 2)
		return false;
	if (wait->reason != REASON_SLEEP && wait->reason != REASON_NETWORK &&
	    wait->reason != REASON_PIPE)
		return true;
	return others < OUTLIER_FACTOR ||
	       duration < OUTLIER_FACTOR * (lane->voluntary.ended_time - duration) / others;
}

static void add_waits(const struct snapshot *snapshot, const struct long_waits *waits,
		      bool are_voluntary, spike_list *found)
{
	for (size_t i = 0; waits && i < waits->count; i++) {
		const struct long_wait *wait = &waits->items[i];
		struct spike slow = {
			.kind = SPIKE_SLOW,
			.span = {MAX(wait->from, snapshot->history_from), wait->to},
			.event = wait->event,
			.size = (double)wait->duration,
			.reason =
				wait->reason < REASON_COUNT ? wait_reason_name(wait->reason) : NULL,
			.is_call = wait->is_call,
			.is_idle = are_voluntary && is_idle(snapshot, wait),
		};

		vec_push(found, (struct found_spike){slow, wait->lane});
	}
}

/* Idle waits come after the others, except after those that are too short to matter. */
static bool comes_late(const struct spike *spike)
{
	return spike->kind == SPIKE_SLOW &&
	       (spike->is_idle || (!spike->is_call && spike->size < (double)MILLISECOND));
}

static int compare_rank(const struct spike *a, const struct spike *b)
{
	return COMPARE(comes_late(a), comes_late(b))
		       ?: COMPARE(b->size, a->size) ?: COMPARE(a->span.to, b->span.to);
}

static int by_rank(const void *left, const void *right)
{
	const struct spike *a = left, *b = right;

	return compare_rank(a, b) ?: COMPARE(a->thread, b->thread) ?: COMPARE(b->is_call, a->is_call);
}

static void name_threads(const struct snapshot *snapshot, spike_list *found)
{
	cleanup(map_free) struct map keys = {0};

	vec_each(thread, &snapshot->threads)
		map_put(&keys, (uintptr_t)thread->lane, thread_key(thread));
	vec_each(each, found)
		each->spike.thread = map_get(&keys, (uintptr_t)each->lane);
}

/* A peak may have grown since, and any span may have widened as old slices merged. */
static bool is_same(const struct spike *a, const struct spike *b)
{
	return a->span.from < b->span.to && b->span.from < a->span.to &&
	       (a->kind == SPIKE_PEAK ||
		(a->thread == b->thread && a->size == b->size && a->is_call == b->is_call));
}

/* The position after that of `last`, or if it is gone, after where it would be. */
static size_t position_after(const spike_list *found, const struct spike *last)
{
	size_t at = found->count;

	while (at && !is_same(&found->items[at - 1].spike, last))
		at--;
	if (at)
		return at;
	while (at < found->count && compare_rank(&found->items[at].spike, last) <= 0)
		at++;
	return at;
}

struct spike spike_after(const struct snapshot *snapshot, enum spike_kind kind,
			 const struct spike *last)
{
	autovec spike_list found = {0};

	if (kind == SPIKE_PEAK) {
		list_peaks(snapshot, &found);
	} else {
		add_waits(snapshot, &snapshot->lanes->longest, false, &found);
		vec_each(thread, &snapshot->threads)
			add_waits(snapshot, thread->lane->voluntary.longest, true, &found);
	}
	name_threads(snapshot, &found);
	vec_sort(&found, by_rank);

	/* Each list was cut at this length, so what ranks beyond it is not known. */
	found.count = MIN(found.count, LONGEST_KEPT);
	if (!found.count)
		return (struct spike){SPIKE_NONE};

	size_t at = last->kind == kind ? position_after(&found, last) % found.count : 0;

	found.items[at].spike.rank = at + 1;
	return found.items[at].spike;
}
