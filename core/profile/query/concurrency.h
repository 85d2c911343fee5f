/*
 * When each process lived, and when it ran alone, for the Timeline. No filter applies: a process
 * does not come to run alone because the others are hidden.
 */
#pragma once

#include "core/profile/query/snapshot.h"
#include "core/profile/store/history.h"

/* A process runs alone while it does this share of the work, counting each as at most one core. */
#define ALONE_SHARE 0.8

struct process_life {
	uint64_t started, ended;	  /* 0 if not known */
	uint64_t first_slice, last_slice; /* the starts of those with its samples */
	uint64_t sampled_to;		  /* the end of the last; 0 before the first */
	double alone;			  /* nanoseconds, in the whole history */
	float *alone_bins;		  /* the same in the lanes' bins, or NULL */

	/* For the pass, in the current slice. */
	double work;
	size_t position; /* among those that are running */
};

/* It lives in the snapshot's arena. */
struct concurrency {
	size_t identities;	  /* processes that have one */
	bool is_known;		  /* column 0 tells how long threads ran */
	float *work, *alone_bins; /* nanoseconds in each of the lanes' bins, of all processes */
	double alone;
};

/* The state of the pass. A zeroed struct is ready. */
struct concurrency_build {
	struct map lives;
	VEC(struct process_life *) in_slice;
};

void concurrency_create(struct snapshot *snapshot);
void concurrency_build_free(struct concurrency_build *build);

/* `identity` is the process's latest, or NULL. */
never_null struct process_life *concurrency_life(struct concurrency_build *build,
						 struct snapshot *snapshot, uint32_t pid,
						 const struct identity *identity);

/* Adds samples of a slice, of which `work` nanoseconds ran or were ready to. Oldest slice first. */
void concurrency_add(struct concurrency_build *build, struct process_life *life,
		     const struct slice *slice, double work);
void concurrency_end_slice(struct concurrency_build *build, struct snapshot *snapshot,
			   const struct slice *slice);

/* From the fork to the exit. Where either is not known, the slices with samples stand in. */
static inline struct time_window life_span(const struct process_life *life)
{
	return (struct time_window){life->started ?: life->first_slice,
				    life->ended ?: life->sampled_to};
}

static inline bool life_is_whole(const struct process_life *life)
{
	return life->started && life->ended;
}

/* Exact if the life is whole, and otherwise the least that it can be. */
static inline uint64_t life_length(const struct process_life *life)
{
	uint64_t end = life->ended ?: life->last_slice;

	return end - MIN(end, life->started
				      ?: life->first_slice ? life->first_slice + SLICE_LENGTH
							   : 0);
}
