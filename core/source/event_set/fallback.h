/* Tests whether an event opens, and falls back to a weaker form if it does not. */
#pragma once

#include "core/source/event_set/resolve.h"

/*
 * Weakens the event until it opens, with a notice of each change, or returns why it cannot. Parts
 * that do not open are dropped, as when only one kind of core has the counter.
 */
must_check struct error *event_try(const struct event_resolver *resolver,
				   const struct event_spec *spec, struct event *event);

/* As event_try, but falls back to a timer if cycles cannot be sampled. */
must_check struct error *event_try_or_use_timer(const struct event_resolver *resolver,
						const struct event_spec *spec, struct event *event);

/* Tests whether one event, written as for -e, opens on this process, with or without fallbacks. */
must_check struct error *event_try_named(const char *text);
