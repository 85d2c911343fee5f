/* Makes the events that are already open trigger instant reads. */
#pragma once

#include "core/source/live/open_events.h"
#include "core/source/live/read_plans.h"

/* Attaches the program to every event that takes stacks, now and from now on. */
void instant_events_attach(struct open_events *events, struct instant_program *program);

/* Whether some event and some planned process could use pinned readers. */
bool instant_events_need_readers(const struct open_events *events, const struct read_plans *plans);

/*
 * Makes the samples of planned processes wake the readers, and no others. With hundreds of threads
 * a wake-up is slow, so it also lowers a rate that the user did not set. Call it each round.
 */
void instant_events_choose_wakeups(struct open_events *events, const struct read_plans *plans,
				   uint64_t now);
