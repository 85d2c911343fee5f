/*
 * The events of a run, resolved from their names. Counters and timers have been tried on
 * this process, so fallbacks (no PMU, no privilege, less precision) are already made and reported.
 * The set belongs to one thread at a time, and its events never move in memory.
 */
#pragma once

#include "core/source/event_set/resolve.h"

struct event_set {
	struct event_resolver *resolver;
	event_list events;
	struct error *failure; /* the latest failure to add an event, until it is reported */
};

/*
 * Resolves the events of `sampling`, with --around. Call it before forking a command.
 * An unknown event is a usage error. An unavailable one is a notice, unless none is left.
 */
must_check struct error *event_set_create(const struct event_context *context,
					  struct notices *notices, struct event_set **set);
void event_set_destroy(struct event_set *set);

/* Call it after forking the command: later events look up their symbols in its process. */
void event_set_follow_command(struct event_set *set, uint32_t pid);

/* Appends events, written as for -e. Duplicates are skipped. */
must_check struct error *event_set_add(struct event_set *set, const char *list);

/* The rate of events that have none specified. It can be lowered until the first is opened. */
uint32_t event_set_default_frequency(const struct event_set *set);
void event_set_lower_default_frequency(struct event_set *set, uint32_t frequency);
