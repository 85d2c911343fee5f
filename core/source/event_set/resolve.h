/* What an event's name means on this machine. Nothing here asks the kernel to open anything. */
#pragma once

#include "core/source/event/resolver.h"

typedef VEC(struct event *) event_list;

/* `pmu_root` is PMU_ROOT, or a folder like it. */
never_null struct event_resolver *event_resolver_create(const struct event_context *context,
							const char *pmu_root,
							struct notices *notices);
void event_resolver_destroy(struct event_resolver *resolver);

/* Appends the event, or for a glob several. They must be freed before the resolver is. */
must_check struct error *event_resolve(struct event_resolver *resolver,
				       const struct event_spec *spec, event_list *events);
void event_free(struct event *event);
void event_list_free(event_list *events);

/* Gives the event's parts the rate that its spec, the options or its nature asks for. */
void event_choose_rate(const struct event_resolver *resolver, const struct event_spec *spec,
		       struct event *event);

/* For an event that has a frequency. */
void event_lower_frequency(const struct event_resolver *resolver, uint32_t frequency,
			   struct event *event);

enum event_family {
	FAMILY_TIME,
	FAMILY_SOFTWARE,
	FAMILY_HARDWARE,
	FAMILY_CACHE,
	FAMILY_PMU,
	FAMILY_VENDOR,
	FAMILY_TRACEPOINT,
	FAMILY_COUNT,
};

/* Every name of the family that is known here, whether or not it would open. */
must_check struct error *event_family_each(struct event_resolver *resolver,
					   enum event_family family, event_name_visitor *visit,
					   void *context);

/* The usage error for a name that means nothing, with the nearest one that does. */
never_null struct error *event_unknown(struct event_resolver *resolver, const char *name);
