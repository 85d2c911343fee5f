/*
 * Instant reads without BPF. A thread is pinned to each CPU, and a sample wakes it. It then usually
 * preempts the sampled thread before that has returned to its own code, and reads its memory.
 * A reading counts only if the switch records and its stack show that it did not run in between.
 */
#pragma once

#include "core/source/live/open_events.h"
#include "core/source/live/read_plans.h"

struct pinned_readers;

/* The readers take the wake-ups of the sample rings, and signal `sampler` when one fills. */
must_check struct error *pinned_readers_create(struct open_events *events, struct read_plans *plans,
					       const struct wakeup *sampler,
					       struct pinned_readers **readers);
void pinned_readers_destroy(struct pinned_readers *readers);

/* Starts readers for CPUs that have none yet, until a ring needs draining. Call it each round. */
void pinned_readers_update(struct pinned_readers *readers);

/* Whether a reader polls the sample ring at this position in `rings.cpus`. NULL has none. */
bool pinned_readers_poll(const struct pinned_readers *readers, size_t position);

/*
 * Passes on each code copy and stack page, and each reading that counts. Call it before draining
 * the rings.
 */
void pinned_readers_drain(struct pinned_readers *readers, instant_handler *handle, void *context);
