#include "core/profile/store/history.h"

#include "core/base/index.h"
#include "core/base/search.h"

/* A slice smaller than this is not worth a search for equal entries. */
#define WORTH_COMPACTING 65536

void history_free(struct history *history)
{
	vec_each(slice, &history->slices)
		vec_free(&slice->entries);
	vec_free(&history->slices);
	history->entry_count = 0;
}

size_t history_bytes(const struct history *history)
{
	/* A vector is on average a fifth empty. */
	return vec_bytes(&history->slices) + history->entry_count * sizeof(struct entry) * 5 / 4;
}

static uint64_t slice_last(const struct slice *slice)
{
	return slice->start + (slice->length - 1);
}

/* A long slice belongs to the window that contains its middle. */
static uint64_t slice_anchor(const struct slice *slice)
{
	return slice->start + (slice->length - SLICE_LENGTH) / 2;
}

static size_t first_reaching(const struct history *history, uint64_t time,
			     uint64_t (*reach)(const struct slice *))
{
	return count_leading(at, history->slices.count, reach(&history->slices.items[at]) < time);
}

void history_find(const struct history *history, uint64_t from, uint64_t to, size_t *first,
		  size_t *end)
{
	*first = first_reaching(history, from, slice_anchor);
	*end = MAX(*first, first_reaching(history, to, slice_anchor));
}

static struct slice *slice_at(struct history *history, uint64_t time)
{
	size_t at = first_reaching(history, time, slice_last), count = history->slices.count;

	if (at < count && history->slices.items[at].start <= time)
		return &history->slices.items[at];
	vec_extend(&history->slices, count + 1);

	struct slice *slice = &history->slices.items[at];

	memmove(slice + 1, slice, (count - at) * sizeof(*slice));
	*slice = (struct slice){.start = time, .length = SLICE_LENGTH};
	return slice;
}

void history_compact(struct history *history, struct slice *slice)
{
	cleanup(index_free) struct index index = {0};
	struct entry *entries = slice->entries.items;
	uint32_t kept = 0;

	vec_each(entry, &slice->entries) {
		uint64_t hash = hash_word(pair_key(entry->stack, entry->labels));
		struct index_search search = index_search(&index, hash);
		uint32_t twin;

		while ((twin = index_next(&search)))
			if (entry_merge(&entries[twin - 1], entry))
				break;
		if (!twin) {
			entries[kept++] = *entry;
			index_add(&index, hash, kept);
		}
	}
	history->entry_count -= slice->entries.count - kept;
	slice->entries.count = slice->distinct = kept;
	slice->is_sorted = false;
	vec_trim(&slice->entries);
}

void history_add(struct history *history, uint64_t time, const struct entry *entry)
{
	struct slice *slice = slice_at(history, time);

	vec_push(&slice->entries, *entry);
	slice->is_sorted = false;
	history->entry_count++;
	if (slice->entries.count > MAX(WORTH_COMPACTING, slice->distinct * 2))
		history_compact(history, slice);
}

struct slice *history_slice_with(const struct history *history, uint64_t time)
{
	size_t at = first_reaching(history, time, slice_last);

	if (at == history->slices.count || history->slices.items[at].start > time)
		return NULL;
	return &history->slices.items[at];
}

static int by_stack_and_labels(const void *left, const void *right)
{
	return entry_compare(left, right);
}

void history_subtract(struct history *history, struct slice *slice, struct entry *entry)
{
	if (!slice->is_sorted) {
		history_compact(history, slice);
		vec_sort(&slice->entries, by_stack_and_labels);
		slice->is_sorted = true;
	}

	struct entry *held = bsearch(entry, slice->entries.items, slice->entries.count,
				     sizeof(*entry), by_stack_and_labels);

	if (!held)
		return;
	entry_take(held, entry);

	/* Whatever is held has a sample, and nothing else has. */
	held->samples = held->weight ? MAX(held->samples, 1) : 0;
	slice->has_empty |= !held->weight;
}

static void drop_empty_entries(struct history *history, struct slice *slice)
{
	size_t kept = 0;

	vec_each(entry, &slice->entries)
		if (!entry_is_empty(entry))
			slice->entries.items[kept++] = *entry;
	history->entry_count -= slice->entries.count - kept;
	slice->entries.count = slice->distinct = kept;
	slice->has_empty = false;
	if (!kept)
		vec_free(&slice->entries);
	else if (kept < slice->entries.capacity / 2)
		vec_trim(&slice->entries);
}

void history_drop_empty(struct history *history)
{
	size_t kept = 0;

	vec_each(slice, &history->slices) {
		if (slice->has_empty)
			drop_empty_entries(history, slice);
		if (slice->entries.count)
			history->slices.items[kept++] = *slice;
	}
	history->slices.count = kept;
}

/* Moves the entries of `count` slices into the first of them. */
static void merge(struct history *history, struct slice *first, size_t count)
{
	for (struct slice *slice = first + 1; slice < first + count; slice++) {
		vec_each(entry, &slice->entries)
			vec_push(&first->entries, *entry);
		vec_free(&slice->entries);
		first->is_summarised |= slice->is_summarised;
		first->length = slice->start + slice->length - first->start;
	}
	if (count > 1)
		history_compact(history, first);
}

void history_coarsen(struct history *history, uint64_t now, uint64_t resolution)
{
	struct slice *slices = history->slices.items;
	size_t kept = 0;

	for (size_t at = 0, count; at < history->slices.count; at += count) {
		uint64_t longest = (now - MIN(now, slices[at].start)) / resolution;

		for (count = 1; at + count < history->slices.count; count++)
			if (slice_last(&slices[at + count]) - slices[at].start >= longest)
				break;
		merge(history, &slices[at], count);
		slices[kept++] = slices[at];
	}
	history->slices.count = kept;
}

struct slice *history_merge_oldest(struct history *history, size_t count)
{
	struct slice *slices = history->slices.items;

	merge(history, slices, count);
	memmove(slices + 1, slices + count, (history->slices.count - count) * sizeof(*slices));
	history->slices.count -= count - 1;
	return slices;
}
