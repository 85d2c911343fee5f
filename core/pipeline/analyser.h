/* Turns records into counted stacks: tracks processes and time, and runs the stages. */
#pragma once

#include "core/profile/store/builder.h"
#include "core/source/live/live.h"
#include "unwind/unwinder.h"

struct analyser_options {
	struct unwinder_options unwinder;
	struct dso_cache_options dsos;
	const struct sampling *sampling;
	struct live *live; /* NULL for a file */
	size_t max_memory; /* the whole program's, or 0 */
	bool no_history;   /* as in profile_options */
};

struct analyser;

/* The builder is borrowed. */
never_null struct analyser *analyser_create(const struct analyser_options *options,
					    struct profile_builder *builder,
					    struct notices *notices);
void analyser_destroy(struct analyser *analyser);

/* The analyser thread's main loop. Once the queue has closed, flushes the builder and returns. */
void analyser_run(struct analyser *analyser, struct queue *queue);
