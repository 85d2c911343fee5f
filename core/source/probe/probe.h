/*
 * Events on the target's own code and data. The kernel removes them with their descriptors, so
 * none is left after we exit. Each function fills in an event that has no parts yet.
 */
#pragma once

#include "core/source/event/resolver.h"

/* `where` is "[DSO:]FUNCTION". An event of ROLE_CALL_TIME also gets probes on the returns. */
must_check struct error *probe_calls(struct event_resolver *resolver, const char *where,
				     struct event *event);

/* `where` is "[DSO:]SYMBOL" or an address, then perhaps "/LENGTH" and ":" with r, w or x. */
must_check struct error *probe_memory(struct event_resolver *resolver, const char *where,
				      struct event *event);

/* Fails if address randomization cannot be turned off, as a watchpoint may need. */
must_check struct error *probe_check_fixed_addresses(void);
