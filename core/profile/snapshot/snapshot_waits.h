/* The part of a snapshot's pass that concerns waits and durations. */
#pragma once

#include "core/profile/snapshot/snapshot_build.h"

/* Call it after choose_columns. */
void choose_wait_column(struct snapshot_build *build);

/* The entry's folded stack, which ends at the call that blocked if the query wants that. */
uint32_t fold_entry(struct snapshot_build *build, const struct label_match *match,
		    const struct entry *entry);

void count_idle_thread(struct snapshot_build *build, const struct label_match *match,
		       const struct entry *entry);
void count_wait(struct snapshot_build *build, const struct label_match *match, struct entry weighed,
		uint32_t leaf);
void count_duration(struct snapshot_build *build, struct label_match *match,
		    const struct entry *entry, uint32_t folded);
