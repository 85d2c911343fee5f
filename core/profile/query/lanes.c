#include "core/profile/query/lanes.h"

#include "core/base/search.h"
#include "core/profile/query/call_costs.h"

struct time_window lanes_range(const struct snapshot *snapshot, uint64_t from, uint64_t to,
			       uint32_t bins)
{
	uint64_t first = snapshot->history_from, end = snapshot->facts.duration;
	uint64_t step = to > from ? (to - from) / bins : 0;

	if (!step || step * bins >= end - first)
		return (struct time_window){first, MAX(end, first + 1)};

	uint64_t last_bin = (end - 1) / step;
	uint64_t bin = MAX(MIN(from / step, last_bin + 1 - bins), first / step);

	return (struct time_window){bin * step, (bin + bins) * step};
}

void lanes_create(struct snapshot *snapshot, size_t slices)
{
	const struct query *query = &snapshot->query;
	struct time_window range = lanes_range(snapshot, query->timeline_from, query->timeline_to,
					       query->timeline_bins);
	struct lanes *lanes = arena_alloc(&snapshot->arena, sizeof(*lanes));

	lanes->from = range.from;
	lanes->to = range.to;
	lanes->loads = arena_alloc(&snapshot->arena, slices * sizeof(*lanes->loads));
	snapshot->lanes = lanes;
	concurrency_create(snapshot);
}

void lanes_enter_slice(struct snapshot *snapshot, const struct slice *slice)
{
	struct lanes *lanes = snapshot->lanes;
	uint64_t end = slice->start + slice->length;

	/* Only the part of a slice that lies in the history has samples. */
	uint64_t from = MAX(slice->start, snapshot->history_from);
	uint64_t to = MIN(end, snapshot->facts.duration);
	uint64_t shown_from = MAX(from, lanes->from), shown_to = MIN(to, lanes->to);

	lanes->loads[lanes->load_count++] = (struct slice_load){slice->start, end};
	lanes->bins = time_bins_for(slice, lanes->from, lanes->to, snapshot->query.timeline_bins);
	lanes->earlier =
		from < to ? (double)(CLAMP(lanes->from, from, to) - from) / (double)(to - from) : 0;
	if (shown_from < shown_to)
		lanes->visible = (double)(shown_to - shown_from) / (double)(to - from);
	else /* a slice that starts at the very end goes in the last bin */
		lanes->visible = from >= snapshot->facts.duration && lanes->to >= from;
}

static void offer_riser(struct slice_load *load, const struct lane *lane, double rise)
{
	if (!load->riser || rise > load->rise) {
		load->riser = lane;
		load->rise = rise;
	}
}

static void sum_spread_loads(struct lanes *lanes)
{
	struct spread_wait last_to_end = {0};
	double waits = 0;

	for (size_t i = 0; i < lanes->load_count; i++) {
		struct slice_load *load = &lanes->loads[i];
		double length = (double)(load->to - load->from);

		waits += load->spread_change;
		load->weight += waits * length;
		if (load->spread.end > last_to_end.end)
			last_to_end = load->spread;
		if (i < last_to_end.end)
			offer_riser(load, last_to_end.lane, length);
	}
}

static float *bins_of(struct snapshot *snapshot, struct lane *lane, enum lane_state state)
{
	float **bins = &lane->weights[state];

	if (!*bins)
		*bins = arena_alloc(&snapshot->arena,
				    snapshot->query.timeline_bins * sizeof(**bins));
	snapshot->lanes->states |= 1U << state;
	return *bins;
}

static void accumulate(struct snapshot *snapshot, struct lane *lane)
{
	time_bins_accumulate(bins_of(snapshot, lane, LANE_NO_STATE), snapshot->query.timeline_bins,
			     lane->earlier);
}

void lanes_finish(struct snapshot *snapshot)
{
	struct lanes *lanes = snapshot->lanes;

	sum_spread_loads(lanes);
	vec_each(thread, &snapshot->threads) {
		if (snapshot_is_gauge(snapshot))
			accumulate(snapshot, thread->lane);
		for (uint32_t bin = 0; bin < snapshot->query.timeline_bins; bin++) {
			double sum = 0;

			for (enum lane_state state = 0; state < LANE_STATE_COUNT; state++)
				sum += lane_weight(thread->lane, state, bin);
			lanes->highest = MAX(lanes->highest, sum);
		}
	}
}

struct lane *lane_create(struct snapshot *snapshot, const struct process_life *life)
{
	return arena_copy(&snapshot->arena, &(struct lane){.life = life}, sizeof(struct lane));
}

static enum lane_state state_of(struct label_list list, enum wait_reason reason)
{
	enum thread_state state = thread_state_in(list);

	if (state == THREAD_RUNNING)
		return LANE_RUNNING;
	if (state == THREAD_PREEMPTED)
		return LANE_PREEMPTED;
	if (state == THREAD_LOST)
		return LANE_LOST;
	if (state != THREAD_BLOCKED)
		return LANE_NO_STATE;
	switch (reason) {
	case REASON_LOCK:
	case REASON_GIL:
		return LANE_LOCK;
	case REASON_DISK:
	case REASON_PAGE_FAULT:
		return LANE_DISK;
	case REASON_NETWORK:
	case REASON_PIPE:
		return LANE_NETWORK;
	default:
		return is_idle_reason(reason) ? LANE_IDLE : LANE_OTHER_WAIT;
	}
}

struct lane_labels lane_labels_of(const struct snapshot *snapshot, const struct labels *labels,
				  uint32_t column, bool selected)
{
	struct lane_labels found = {
		.state = LANE_NO_STATE,
		.reason = REASON_COUNT,
		.column = column,
		.event = labels->event,
		.selected = selected,
		.is_call = call_role_of(&snapshot->columns[column].event) == CALL_TIME,
	};

	if (column == snapshot->waits.column) {
		found.reason = wait_reason_in(labels->list);
		found.state = state_of(labels->list, found.reason);
		found.is_continued = label_amount(labels->list, LABEL_KEY_CONTINUED);
	}
	if (found.is_call || column == snapshot->waits.column)
		found.duration = label_amount(labels->list, LABEL_KEY_DURATION);
	return found;
}

static bool is_voluntary_wait(enum lane_state state)
{
	return state == LANE_IDLE || state == LANE_NETWORK || state == LANE_OTHER_WAIT;
}

static void keep_if_long(struct long_waits *longest, const struct long_wait *wait)
{
	size_t at = longest->count;

	while (at && longest->items[at - 1].duration < wait->duration)
		at--;
	if (at == LONGEST_KEPT)
		return;
	longest->count = MIN(longest->count + 1, LONGEST_KEPT);
	memmove(&longest->items[at + 1], &longest->items[at],
		(longest->count - 1 - at) * sizeof(*wait));
	longest->items[at] = *wait;
}

/* The earliest time at which a wait or call that ended in this slice can have started. */
static uint64_t earliest_start(const struct slice_load *slice, const struct lane_labels *labels,
			       const struct entry *entry)
{
	if (!labels->is_call && !labels->is_continued)
		return slice->from;

	uint64_t last_part = labels->is_call ? 0 : entry->weight / MAX(entry->samples, 1);
	uint64_t end = slice->from + MIN(last_part, slice->to - slice->from);

	return MIN(end - MIN(end, labels->duration), slice->from);
}

static void add_wait(struct snapshot *snapshot, struct lane *lane, const struct lane_labels *labels,
		     const struct entry *entry)
{
	const struct slice_load *slice = &snapshot->lanes->loads[snapshot->lanes->load_count - 1];
	struct long_waits *longest = &snapshot->lanes->longest;
	bool is_voluntary = is_voluntary_wait(labels->state);

	if (labels->state != LANE_NO_STATE)
		lane->tracked = add_saturating(lane->tracked, entry->weight);
	if (is_voluntary)
		lane->voluntary.time = add_saturating(lane->voluntary.time, entry->weight);
	if (!labels->duration || !labels->selected)
		return;
	if (is_voluntary) {
		lane->voluntary.ended += (double)entry->samples;
		lane->voluntary.ended_time += (double)entry->samples * (double)labels->duration;
		if (!lane->voluntary.longest)
			lane->voluntary.longest = arena_alloc(&snapshot->arena, sizeof(*longest));
		longest = lane->voluntary.longest;
	}

	uint64_t from = earliest_start(slice, labels, entry) / SLICE_LENGTH * SLICE_LENGTH;

	keep_if_long(longest, &(struct long_wait){lane, labels->duration, from, slice->to,
						  labels->event, labels->reason, labels->is_call});
}

static void add_load(const struct snapshot *snapshot, struct lane *lane, double weight)
{
	struct lanes *lanes = snapshot->lanes;
	struct slice_load *load = &lanes->loads[lanes->load_count - 1];
	uint64_t elapsed = load->from - MIN(load->from, snapshot->history_from);

	if (lane->last_load != lanes->load_count)
		lane->last_busy = 0;
	lane->last_load = lanes->load_count;
	lane->last_busy += weight;
	load->weight += weight;

	double mean = elapsed ? (lane->busy - lane->last_busy) / (double)elapsed : 0;

	offer_riser(load, lane, lane->last_busy - mean * (double)(load->to - load->from));
}

/* Marks only where the waits start and end, so that the cost does not grow with their length. */
static void spread_load(struct lanes *lanes, const struct lane *lane, uint64_t from, double waits)
{
	size_t last = lanes->load_count - 1;
	size_t first = count_leading(at, last, lanes->loads[at].to <= from);

	if (first == last)
		return;

	struct slice_load *load = &lanes->loads[first];

	load->weight -= waits * (double)(from - MIN(from, load->from));
	load->spread_change += waits;
	load->spread = (struct spread_wait){lane, last};
	lanes->loads[last].spread_change -= waits;
}

static void add_to_bins(struct snapshot *snapshot, struct lane *lane, enum lane_state state,
			const struct time_bins *covered, double weight)
{
	time_bins_add(bins_of(snapshot, lane, state), covered, (float)weight);
}

/*
 * With --longer-than, and in a file saved with it, a wait's last part has the weight of the whole.
 * Adds what came before the current slice where it belongs, and returns the weight that is left.
 */
static double spread_earlier_parts(struct snapshot *snapshot, struct lane *lane,
				   const struct lane_labels *labels, const struct entry *entry,
				   double weight)
{
	struct lanes *lanes = snapshot->lanes;
	const struct slice_load *slice = &lanes->loads[lanes->load_count - 1];
	double waits = (double)entry->samples;

	if (!labels->is_continued || !entry->samples || weight != waits * (double)labels->duration)
		return weight;

	/* A merged slice may have had earlier parts too. */
	uint64_t length = slice->to - slice->from;
	uint64_t last_part = length > SLICE_LENGTH ? length : entry->weight / entry->samples;
	uint64_t inside = MIN(MIN(last_part, length), labels->duration);
	uint64_t start = slice->from - MIN(slice->from, labels->duration - inside);
	uint64_t from = MAX(start, snapshot->history_from);
	uint64_t shown_from = MAX(from, lanes->from), shown_to = MIN(slice->from, lanes->to);

	if (!is_voluntary_wait(labels->state) && labels->selected)
		spread_load(lanes, lane, from, waits);
	if (shown_from < shown_to) {
		struct slice shown = {.start = shown_from, .length = shown_to - shown_from};
		struct time_bins covered = time_bins_for(&shown, lanes->from, lanes->to,
							 snapshot->query.timeline_bins);

		add_to_bins(snapshot, lane, labels->state, &covered, waits * (double)shown.length);
	}
	return waits * (double)inside;
}

void lane_add(struct snapshot *snapshot, struct lane *lane, const struct lane_labels *labels,
	      const struct entry *entry, double weight)
{
	struct lanes *lanes = snapshot->lanes;

	lane->first_slice = lane->first_slice ?: lanes->loads[lanes->load_count - 1].to;
	add_wait(snapshot, lane, labels, entry);
	if (labels->column != 0)
		return;

	double in_slice = spread_earlier_parts(snapshot, lane, labels, entry, weight);

	if (!is_voluntary_wait(labels->state)) {
		lane->busy += weight;
		if (labels->selected)
			add_load(snapshot, lane, in_slice);
	}
	lane->earlier += in_slice * lanes->earlier;
	if (lanes->visible > 0)
		add_to_bins(snapshot, lane, labels->state, &lanes->bins, in_slice * lanes->visible);
}
