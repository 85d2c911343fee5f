/*
 * A run's usage readings, as a series for each pid. Its size is bounded: old readings are merged,
 * and the processes that exited first are forgotten. A zeroed struct is empty.
 */
#pragma once

#include "core/base/map.h"
#include "core/base/vec.h"
#include "core/model/usage.h"
#include "core/profile/store/identity_table.h"

/* In order of time, and never empty. */
typedef VEC(struct usage_reading) usage_series;

struct usage_log {
	struct map by_pid; /* of usage_series */
	uint32_t serial;   /* the latest reading's */
	size_t exits;	   /* since exited processes were last forgotten */
};

void usage_log_add(struct usage_log *log, struct usage_reading reading);
void usage_log_free(struct usage_log *log);

/* The reading that holds at this time, or the first if it comes later. */
const struct usage_reading *usage_at(const usage_series *series, uint64_t time);

/* The latest identity of the reading's process, or NULL. */
static inline const struct identity *usage_identity(const struct identity_table *table,
						    const struct usage_reading *reading)
{
	return latest_identity(
		table, &(struct identity){.pid = reading->pid, .started = reading->started});
}
