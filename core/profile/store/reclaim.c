/* Keeps a profile under its memory cap: merges old slices, then old stacks. Totals never change. */
#include "core/profile/store/reclaim.h"

#include "core/base/text.h"
#include "core/model/wait.h"
#include "core/profile/store/internal.h"

/* When memory is short, a slice may be as long as its age divided by this. */
#define TIME_RESOLUTION 256

/* In choosing the stacks to keep, a wait or call of this length counts as much as a sample. */
#define TIME_PER_SAMPLE MILLISECOND

/* Likewise for memory, where one sample may be a block of any size. */
#define BYTES_PER_SAMPLE (4 * KIB)

/* Copies what is in use to new tables, and maps old positions to new ones. */
struct collector {
	const struct tables *old;
	struct tables *new;
	uint32_t *stacks, *frames, *labels;
	VEC(uint32_t) path;
};

static uint32_t keep_frame(struct collector *collector, uint32_t id)
{
	const struct frame *frame = &collector->old->frames.items[id];

	if (!id || collector->frames[id])
		return collector->frames[id];
	if (frame->dso)
		collector->frames[id] =
			tables_code_frame(collector->new, frame->dso, frame->offset);
	if (!frame->sites)
		return collector->frames[id];

	autofree struct site_info *sites = xcalloc(frame->site_count, sizeof(*sites));
	struct location_info location;

	tables_get_names(collector->old, frame, sites, &location);
	if (frame->dso)
		tables_set_names(collector->new, collector->frames[id], &location);
	else
		collector->frames[id] = tables_named_frame(collector->new, &location);
	return collector->frames[id];
}

static uint32_t keep_stack(struct collector *collector, uint32_t id)
{
	const struct stack *stacks = collector->old->stacks.items;

	for (uint32_t at = id; at && !collector->stacks[at]; at = stacks[at].parent)
		vec_push(&collector->path, at);
	while (collector->path.count) {
		uint32_t at = collector->path.items[--collector->path.count];

		collector->stacks[at] =
			tables_stack(collector->new, collector->stacks[stacks[at].parent],
				     keep_frame(collector, stacks[at].frame));
	}
	return collector->stacks[id];
}

static void keep_identity(struct collector *collector, identity_id id)
{
	identity_table_keep(&collector->new->identities, &collector->old->identities, id);
}

static uint32_t keep_labels(struct collector *collector, uint32_t id)
{
	const struct labels *labels = &collector->old->labels.items[id];

	if (id && !collector->labels[id]) {
		keep_identity(collector, labels->identity_id);
		collector->labels[id] = tables_labels(collector->new, labels);
	}
	return collector->labels[id];
}

static void keep_dataset(struct collector *collector, struct dataset *dataset)
{
	vec_each(slice, &dataset->history.slices) {
		vec_each(entry, &slice->entries) {
			entry->stack = keep_stack(collector, entry->stack);
			entry->labels = keep_labels(collector, entry->labels);
		}
		slice->is_sorted = false;
	}

	/* A later batch may refer to any id of the builder. */
	vec_each(stack, &dataset->stacks)
		*stack = keep_stack(collector, *stack);
	vec_each(frame, &dataset->frames)
		*frame = keep_frame(collector, *frame);
	vec_each(labels, &dataset->labels)
		*labels = keep_labels(collector, *labels);
	vec_each(id, &dataset->identities)
		keep_identity(collector, *id);
	vec_each(id, &dataset->older_identities)
		keep_identity(collector, *id);
}

/* A process that lives is listed even if it has no samples. */
static void keep_live_processes(struct collector *collector, const struct usage_log *usage)
{
	map_each(slot, &usage->by_pid) {
		const struct usage_reading *last = &vec_last((const usage_series *)slot->pointer);
		const struct identity *identity = usage_identity(&collector->old->identities, last);

		if (identity && last->state != STATE_EXITED)
			keep_identity(collector, identity->id);
	}
}

void collect_garbage(struct profile *profile)
{
	cleanup(tables_free) struct tables old = profile->tables;
	autofree uint32_t *stacks = xcalloc(old.stacks.count, sizeof(*stacks));
	autofree uint32_t *frames = xcalloc(old.frames.count, sizeof(*frames));
	autofree uint32_t *labels = xcalloc(old.labels.count, sizeof(*labels));
	struct collector collector = {&old, &profile->tables, stacks, frames, labels};

	drop_folded_trees(profile);
	tables_init(&profile->tables);
	keep_dataset(&collector, &profile->sampled);
	keep_dataset(&collector, &profile->baseline);
	keep_live_processes(&collector, &profile->usage);

	autovec typeof(profile->provisional) provisional = profile->provisional;

	profile->provisional = (typeof(provisional)){0};
	vec_extend(&profile->provisional, profile->tables.frames.count);
	for (size_t frame = 1; frame < provisional.count; frame++)
		profile->provisional.items[frames[frame]] = provisional.items[frame];
	vec_free(&collector.path);
}

static bool is_timed(const struct dataset *dataset, uint32_t event)
{
	return event < dataset->events.count && dataset->events.items[event].unit == UNIT_WAIT_TIME;
}

/* The weight that counts as a sample in choosing the stacks to keep; 0 if only samples count. */
static uint64_t weight_per_sample(const struct dataset *dataset, uint32_t event)
{
	if (event < dataset->events.count && dataset->events.items[event].unit == UNIT_BYTES)
		return BYTES_PER_SAMPLE;
	return is_timed(dataset, event) ? TIME_PER_SAMPLE : 0;
}

static bool ranks_by_weight(const struct dataset *dataset)
{
	for (uint32_t event = 0; event < dataset->events.count; event++)
		if (weight_per_sample(dataset, event))
			return true;
	return false;
}

/* Copies what durations and --longer-than need. Rounding limits the values that a file can give. */
static void copy_wait_labels(struct label_list list, bool is_wait, struct buffer *kept)
{
	for (struct label label; label_next(&list, &label);) {
		bool is_length = is_length_label(label.key);

		if (is_length)
			label.number = round_duration(label.number);
		if (is_length || same_text(label.key, LABEL_KEY_CONTINUED) ||
		    (is_wait && (same_text(label.key, LABEL_KEY_STATE) ||
				 same_text(label.key, LABEL_KEY_REASON))))
			label_add(kept, &label);
	}
}

enum kept_labels {
	KEEP_NAME = 1,
	KEEP_WAIT = 2,
};

static void strip_labels(struct tables *tables, const struct dataset *dataset, struct entry *entry,
			 unsigned keep)
{
	const struct labels *old = &tables->labels.items[entry->labels];
	struct labels stripped = {
		.event = old->event, .cpu = -1, .status = old->status, .script = old->script};
	autobuffer struct buffer list = {0};

	if (keep & KEEP_WAIT)
		copy_wait_labels(old->list, is_timed(dataset, old->event), &list);
	stripped.list = label_list_in(&list);
	stripped.comm = keep & KEEP_NAME ? old->comm : "[others]";
	entry->labels = tables_labels(tables, &stripped);
}

static int heavier_entry_first(const void *a, const void *b)
{
	return COMPARE(((const struct entry *)b)->samples, ((const struct entry *)a)->samples);
}

static int heavier_stack_first(const void *left, const void *right, void *weights)
{
	const struct entry *a = left, *b = right;

	return COMPARE(map_get(weights, b->stack), map_get(weights, a->stack))
		       ?: COMPARE(a->stack, b->stack);
}

/* Takes each stack's run of entries in turn, and skips those that no longer fit. */
static size_t put_fitting_first(struct entry *entries, size_t count, size_t most)
{
	size_t kept = 0;

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && entries[end].stack == entries[first].stack)
			end++;
		if (end - first > most - kept)
			continue;
		for (size_t i = first; i < end; i++) {
			struct entry skipped = entries[kept];

			entries[kept++] = entries[i];
			entries[i] = skipped;
		}
	}
	return kept;
}

/*
 * Puts the entries to keep first, and returns how many they are. With durations, a stack is kept
 * whole or not at all: without its rare entries, its p99 and maximum would be wrong.
 */
static size_t choose_kept(const struct tables *tables, const struct dataset *dataset,
			  struct slice *slice, size_t most)
{
	struct entry *entries = slice->entries.items;
	cleanup(map_free) struct map weights = {0};

	if (most >= slice->entries.count || !ranks_by_weight(dataset)) {
		vec_sort(&slice->entries, heavier_entry_first);
		return MIN(most, slice->entries.count);
	}
	vec_each(entry, &slice->entries) {
		uint64_t unit =
			weight_per_sample(dataset, tables->labels.items[entry->labels].event);
		uint64_t weight = MAX(entry->samples, unit ? entry->weight / unit : 0);

		map_put(&weights, entry->stack,
			add_saturating(map_get(&weights, entry->stack), weight ?: 1));
	}
	qsort_r(slice->entries.items, slice->entries.count, sizeof(*entries), heavier_stack_first,
		&weights);
	return put_fitting_first(entries, slice->entries.count, most);
}

static uint32_t merged_stack(struct tables *tables)
{
	return tables_stack(tables, EMPTY_STACK, tables_mark_frame(tables, MERGED_MARK));
}

/* Merges the older half of the entries into one slice with few labels and only heavy stacks. */
static void summarise_oldest(struct profile *profile)
{
	/* A baseline counts towards the cap too, so take from whichever is larger. */
	struct dataset *sampled = &profile->sampled, *baseline = &profile->baseline;
	struct dataset *dataset =
		baseline->history.entry_count > sampled->history.entry_count ? baseline : sampled;
	struct history *history = &dataset->history;
	struct tables *tables = &profile->tables;
	size_t slices = 0, entries = 0;

	while (slices < history->slices.count && entries * 2 <= history->entry_count)
		entries += history->slices.items[slices++].entries.count;
	if (!slices)
		return;

	struct slice *slice = history_merge_oldest(history, slices);
	uint32_t rest = merged_stack(tables);

	slice->is_summarised = true;
	vec_each(entry, &slice->entries)
		strip_labels(tables, dataset, entry, KEEP_NAME | KEEP_WAIT);
	history_compact(history, slice);
	for (size_t i = choose_kept(tables, dataset, slice, entries / 4); i < slice->entries.count;
	     i++) {
		slice->entries.items[i].stack = rest;
		strip_labels(tables, dataset, &slice->entries.items[i], KEEP_WAIT);
	}
	history_compact(history, slice);
	if (slice->entries.count <= entries / 2)
		return;

	/* The durations themselves are what takes the room. */
	vec_each(entry, &slice->entries)
		if (entry->stack == rest)
			strip_labels(tables, dataset, entry, 0);
	history_compact(history, slice);
}

/* Follows summarise_oldest's steps. A stack's own entry goes first, so it is never too high. */
void subtract_from_summary(struct profile *profile, struct dataset *dataset, struct slice *slice,
			   struct entry *entry)
{
	static const unsigned steps[] = {KEEP_NAME | KEEP_WAIT, KEEP_WAIT, 0};

	for (size_t i = 0; i < ARRAY_SIZE(steps) && entry->weight; i++) {
		if (i > 0)
			entry->stack = merged_stack(&profile->tables);
		strip_labels(&profile->tables, dataset, entry, steps[i]);
		history_subtract(&dataset->history, slice, entry);
	}
}

void coarsen_gauges(struct profile *profile)
{
	history_coarsen(&profile->sampled.history, profile->facts.duration, TIME_RESOLUTION);
}

void enforce_memory_cap(struct profile *profile)
{
	/* The other half is for snapshots, and for the copy that garbage collection makes. */
	size_t budget = profile->options.max_memory / 2, bytes = profile_bytes(profile);

	if (!budget)
		return;
	if (bytes > MAX(budget / 4, profile->coarsen_at)) {
		history_coarsen(&profile->sampled.history, profile->facts.duration,
				TIME_RESOLUTION);
		bytes = profile_bytes(profile);
		profile->coarsen_at = bytes + budget / 16;
	}
	if (bytes <= MAX(budget, profile->shrink_at))
		return;

	/* The folded trees are only a cache, so drop them before any sample loses detail. */
	drop_folded_trees(profile);
	if (profile_bytes(profile) <= budget - budget / 4)
		return;

	notice_warning(profile->notices, "memory-cap-reached", profile->options.max_memory);
	summarise_oldest(profile);
	collect_garbage(profile);
	alloc_trim();

	/* Back off in case little was freed, as when the builder's ids keep everything alive. */
	bytes = profile_bytes(profile);
	profile->shrink_at = bytes + bytes / 8;
	profile->coarsen_at = bytes + budget / 16;
}
