/*
 * Puts the records of a perf.data file in order of time. perf copies each CPU's ring in turn and
 * marks the end of every round. Once a round has ended, nothing can come that is older than the
 * newest record of the round before it, so two rounds are all that must be held.
 */
#pragma once

#include "core/base/vec.h"
#include "core/model/record.h"

/* A longer round is ended early: old files have no marks at all. */
#define ROUND_BYTES_MAX (128 * MIB)

/* The record may be changed, and is valid only during the call. */
typedef void round_emitter(void *context, struct record *record, size_t size);

struct held_record {
	uint64_t time;
	uint32_t offset; /* in words */
	uint32_t size : 31;
	uint32_t is_new : 1; /* it belongs to the current round */
};

/* Set the first three; the rest starts as zero. */
struct rounds {
	round_emitter *emit;
	void *context;
	size_t max_bytes; /* from rounds_limit */

	VEC(uint64_t) words[2]; /* by `is_new` */
	VEC(struct held_record) held;
	uint64_t newest, safe_until;
};

/* Two rounds take at most a quarter of the memory cap, where 0 is no cap. */
static inline size_t rounds_limit(size_t max_memory)
{
	return MIN(max_memory / 8 ?: SIZE_MAX, ROUND_BYTES_MAX);
}

void rounds_free(struct rounds *rounds);

/* Room for a record, to be filled in before the next call. Equal times keep their order. */
never_null void *rounds_add(struct rounds *rounds, uint64_t time, size_t size);

static inline bool rounds_are_full(const struct rounds *rounds)
{
	return rounds->words[true].count * sizeof(uint64_t) >= rounds->max_bytes;
}

/* Ends a round, and sends the records that are now in order. Two calls send everything. */
void rounds_end(struct rounds *rounds);
