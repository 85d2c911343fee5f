/*
 * The rate and stack copy that fit in rings of a given size. Locked memory is shared by all CPUs,
 * so an ordinary user on a large machine gets small rings: the default rate is lowered first.
 */
#pragma once

#include "core/source/event_set/event_set.h"
#include "core/source/ring/ring.h"

/* Samples a second on one busy CPU, to size the rings by. */
uint64_t budget_record_rate(const struct event_set *events);

/* Whether each occurrence is sampled, so that a burst can fill any ring within a scheduler tick. */
bool budget_expects_bursts(const struct event *event);

/* The highest default rate, up to `frequency`, that leaves room for the largest stack copy. */
uint32_t budget_frequency(const struct rings *rings, const struct event_set *events,
			  uint32_t frequency);

/* How many times faster the events could run with this copy: at least 1. */
uint32_t budget_oversampling(const struct rings *rings, const struct event_set *events,
			     uint32_t copy);

/* The largest stack copy that the rings can take at the events' rates. */
uint32_t budget_largest_copy(const struct rings *rings, const struct event_set *events);
