/*
 * Finds the mappings that live processes no longer have, since no record reports an munmap. /proc
 * shows the present, and the analyser is behind it, so each is removed only once the records have
 * caught up.
 */
#pragma once

#include "core/pipeline/sample/tasks.h"

/* Looks for each DSO that is in doubt, and either confirms it or lists its mappings for removal. */
void unmapped_find(struct tasks *tasks);

/*
 * Removes the mappings that were gone by `time`, and those of processes that have ended. Every
 * earlier record must have been analysed. It first calls `before` with each process's id.
 */
void unmapped_remove(struct tasks *tasks, uint64_t time,
		     void (*before)(struct tasks *tasks, uint32_t pid));
