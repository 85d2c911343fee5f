/*
 * The kernel's ring buffers, read as one sequence in order of time. Each CPU has one for samples
 * and one for tasks, so that samples can never displace the records that symbol names depend on.
 */
#pragma once

#include "core/base/error.h"
#include "core/base/vec.h"
#include "core/source/perf_event/abi.h"
#include "core/source/system/cpus.h"

#define RECORD_SIZE_MAX (UINT16_MAX + 1)

/* What the records of all our events have in common: enough to decode their ids and times. */
extern const struct perf_event_attr ring_layout;

enum ring_kind {
	RING_TASKS, /* mmap, comm, fork and exit: any one of them makes it readable */
	RING_SAMPLES,
	RING_BACKUP, /* small samples, for when that one is full; open only if its size is not 0 */
	RING_KIND_COUNT,
};

struct ring {
	enum ring_kind kind;
	int fd; /* a dummy event on our own process, so that it outlasts every target */
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	uint64_t head, tail;
	uint64_t next_time; /* of the record at the tail */

	/* If not 0: even small records did not fit from this position on, until this time. */
	uint64_t full_at, full_until;
};

struct cpu_rings {
	int cpu;
	struct ring rings[RING_KIND_COUNT];
};

/* A zeroed struct is empty. */
struct rings {
	VEC(struct cpu_rings) cpus;
	size_t sizes[RING_KIND_COUNT];
	size_t wakeup_size;	 /* the bytes of samples after which a ring wakes its reader */
	bool are_limited;	 /* the locked-memory limit made them smaller than wanted */
	VEC(struct ring *) heap; /* the rings that have records to read, the oldest on top */
	bool overflowed[RING_KIND_COUNT]; /* for the reader to clear */
	bool ever_overflowed;

	/* If set, rings_drain calls it at the point where a full ring of samples lost some. */
	void (*on_gap)(void *context, uint64_t until);
	uint64_t unwrapped[RECORD_SIZE_MAX / sizeof(uint64_t)];
};

/* Rings for these CPUs, as large as the rate needs and locked memory allows. */
must_check struct error *rings_open(const struct cpus *cpus, uint64_t bytes_a_second,
				    bool with_backup, struct rings *rings);

/* Adds the backup rings later, as large as locked memory still allows. False if it has no room. */
bool rings_add_backup(struct rings *rings);
must_check struct error *rings_add_cpu(struct rings *rings, int cpu);
void rings_close(struct rings *rings);

/* Where the kernel has written up to. */
static inline uint64_t ring_head(const struct ring *ring)
{
	/* Pairs with the kernel's write barrier in perf_output_put_handle. */
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* Where rings_drain has read up to. Any thread may ask. */
static inline uint64_t ring_drained(const struct ring *ring)
{
	return __atomic_load_n(&ring->control->data_tail, __ATOMIC_RELAXED);
}

static inline bool ring_needs_draining(const struct ring *ring, size_t wakeup_size)
{
	return ring_head(ring) >= ring_drained(ring) + wakeup_size;
}

/* Copies bytes that may wrap around the ring's end. */
void ring_copy(const struct ring *ring, uint64_t position, void *to, size_t size);

/* The record at a position, in one piece. `unwrapped` has room for RECORD_SIZE_MAX bytes. */
const void *ring_record(const struct ring *ring, uint64_t position, void *unwrapped, size_t *size);

typedef void record_handler(void *context, const struct perf_event_header *record);

/* Calls `handle` for each record up to `horizon`, a time read before this call. */
void rings_drain(struct rings *rings, uint64_t horizon, record_handler *handle, void *context);
