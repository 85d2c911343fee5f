/* Makes the events that are already open trigger instant reads. */
#pragma once

#include "core/source/live/open_events.h"
#include "core/source/live/read_plans.h"

/* Attaches the program to every event that takes stacks, now and from now on. */
void instant_events_attach(struct open_events *events, struct instant_program *program);

/*
 * For pinned readers. Chooses the threads whose samples are to wake a reader: those of the planned
 * processes, so that no other is preempted. Returns true if the events must be reopened for that.
 */
bool instant_events_choose_wakeups(struct open_events *events, const struct read_plans *plans,
				   uint64_t now);
void instant_events_reopen(struct open_events *events);
