/* The producer of a profile's batches: a live target or a file, and the threads that read it. */
#pragma once

#include "core/pipeline/session.h"

struct feed;

/* Reads `path`, or with NULL samples the config's target. Its batches go to `sink`. */
must_check struct error *feed_create(const struct session_config *config, const char *path,
				     batch_sink *sink, void *context, struct notices *notices,
				     struct feed **feed);

/* If it is live, destroy the profile first: its DSOs depend on the feed. */
void feed_destroy(struct feed *feed);

/* Returns at the end of the source. The calling thread is the analyser. */
must_check struct error *feed_run(struct feed *feed);

/* Any thread may call these. */
void feed_stop(struct feed *feed);
void feed_get_status(struct feed *feed, struct session_status *status);

/* NULL for a file. */
struct live *feed_live(struct feed *feed);
