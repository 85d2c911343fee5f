/* Makes the events rss, heap and alloc. */
#pragma once

#include "core/source/event/resolver.h"
#include "core/source/event/syntax.h"

bool is_memory_event_name(const char *name);

/* For a spec with such a name. Fills in an event that has no parts yet. */
must_check struct error *memory_event_make(const struct event_resolver *resolver,
					   const struct event_spec *spec, struct event *event);

static inline bool event_is_of_memory(const struct event *event)
{
	return event->role == ROLE_RSS || event->allocations.is_set;
}

/* As event_choose_rate, for such an event. */
void memory_event_choose_rate(const struct sampling *sampling, const struct event_spec *spec,
			      struct event *event);
