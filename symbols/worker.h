/* The symbolizer's thread for slow work: it downloads debug files and reads DWARF. */
#pragma once

#include "symbols/symbolizer.h"

struct worker;

/* The thread starts with the first request. */
never_null struct worker *worker_create(const struct symbolizer_options *options,
					struct notices *notices);
void worker_destroy(struct worker *worker);

/* The answer will be in dso_lines_get. Asking twice is harmless. False if none will come. */
bool worker_request(struct worker *worker, struct dso *dso, uint64_t address);

uint64_t worker_progress(const struct worker *worker);

bool worker_is_busy(struct worker *worker);

/* Waits until every request is answered. */
void worker_settle(struct worker *worker);

/* Any thread. Requests that are open, and all later ones, get no answer. */
void worker_abandon(struct worker *worker);

struct downloader *worker_downloader(struct worker *worker);
