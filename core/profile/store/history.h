/* Samples by slice of time. Slices never overlap; old ones may be merged into longer ones. */
#pragma once

#include "core/profile/store/batch.h"

struct slice {
	uint64_t start, length;
	VEC(struct entry) entries;
	size_t distinct;    /* how many entries there were when equal ones were last merged */
	bool is_sorted;	    /* by entry_compare; whatever changes a stack or labels must reset it */
	bool has_empty;	    /* until history_drop_empty */
	bool is_summarised; /* the memory cap has replaced some of its stacks or labels */
};

struct history {
	VEC(struct slice) slices; /* oldest first */
	size_t entry_count;
};

void history_add(struct history *history, uint64_t time, const struct entry *entry);
void history_free(struct history *history);
size_t history_bytes(const struct history *history);

/* The slice that contains the time, or NULL. */
struct slice *history_slice_with(const struct history *history, uint64_t time);

/*
 * Subtracts from the slice's equal entry, and leaves in `entry` what that did not have. Entries
 * that become empty stay, so call history_drop_empty after the last of these.
 */
void history_subtract(struct history *history, struct slice *slice, struct entry *entry);
void history_drop_empty(struct history *history);

/* Finds the slices [*first, *end) whose middle is in [from, to). */
void history_find(const struct history *history, uint64_t from, uint64_t to, size_t *first,
		  size_t *end);

/* Merges adjacent slices, up to a length of their age divided by `resolution`. */
void history_coarsen(struct history *history, uint64_t now, uint64_t resolution);

/* Merges the oldest `count` slices into one, and returns it. */
struct slice *history_merge_oldest(struct history *history, size_t count);

/* Merges a slice's equal entries. */
void history_compact(struct history *history, struct slice *slice);
