/* Asks the kernel whether an event would open, and settles for less where it would not. */
#pragma once

#include "core/source/event_set/resolve.h"

/*
 * Changes the event until it opens, with a notice of each change; or says why it never will. Parts
 * that do not open are dropped, as where only one kind of core has the counter.
 */
must_check struct error *event_try(const struct event_resolver *resolver,
				   const struct event_spec *spec, struct event *event);

/* As event_try, but where cycles cannot be sampled, a timer takes their place. */
must_check struct error *event_fit(const struct event_resolver *resolver,
				   const struct event_spec *spec, struct event *event);

/* Whether one event, written as for -e, opens on this process as it is or with less. */
must_check struct error *event_try_named(const char *text);
