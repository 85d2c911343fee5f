/* The symbolizer's thread for slow work: it downloads debug files and reads DWARF. */
#pragma once

#include <stdatomic.h>

#include "core/base/map.h"
#include "core/base/thread.h"
#include "symbols/symbolizer.h"

struct worker {
	struct symbolizer_options options;
	struct notices *notices;
	struct downloader *downloader;
	_Atomic uint64_t progress;
	atomic_bool busy; /* some results are still to be reported; written under the lock */
	atomic_bool abandon;
	struct thread thread; /* starts with the first request */
	bool cannot_start;
	uint64_t reported_at;

	pthread_mutex_t lock;
	pthread_cond_t has_work, is_idle;
	struct map jobs; /* by DSO */
};

/* `worker` must be zeroed. */
void worker_init(struct worker *worker, const struct symbolizer_options *options,
		 struct notices *notices);
void worker_free(struct worker *worker);

/* The result will be in dso_lines_get. A repeat is harmless. False if no result will come. */
bool worker_request(struct worker *worker, struct dso *dso, uint64_t address);

/* Makes it drop its hold on the DSO's files once it has no request left for them. */
void worker_finish_dso(struct worker *worker, struct dso *dso);

/* Waits until it is not busy. */
void worker_settle(struct worker *worker);

/* Drops the pending requests and all later ones. Thread-safe. */
void worker_abandon(struct worker *worker);
