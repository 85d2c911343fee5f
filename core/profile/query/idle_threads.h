/*
 * Finds the threads that were merely idle in a span of time: they hardly ran, and waited only for
 * work to arrive. A thread about which too little is known is not idle.
 */
#pragma once

#include "core/profile/store/internal.h"

/* Adds them to `idle`, by pair_key(pid, tid). It takes a wait event to find any. */
void find_idle_threads(const struct tables *tables, const struct dataset *dataset, struct span span,
		       struct map *idle);
