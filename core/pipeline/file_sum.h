/*
 * As a feed, for the sum of several files. Where a file belongs depends on all the others, so each
 * is read before any batch is sent. Their batches are held until then, up to a limit; the files
 * beyond it are read again. One file is open at a time.
 */
#pragma once

#include "core/pipeline/session.h"

struct file_sum;

/* Fails if one of the config's files does not exist. The batches go to `sink`. */
must_check struct error *file_sum_create(const struct session_config *config, batch_sink *sink,
					 void *context, struct notices *notices,
					 struct file_sum **sum);
void file_sum_destroy(struct file_sum *sum);

/* An error names the file that it is about. */
must_check struct error *file_sum_run(struct file_sum *sum);

/* Any thread may call these. After a stop, the sum is of what is in memory. */
void file_sum_stop(struct file_sum *sum);
void file_sum_get_status(struct file_sum *sum, struct session_status *status);
