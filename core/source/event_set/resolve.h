/* Resolves an event's name to attributes for this machine. It opens no perf event. */
#pragma once

#include "core/source/event/resolver.h"

typedef VEC(struct event *) event_list;

/* `pmu_root` is PMU_ROOT, or a folder like it. */
never_null struct event_resolver *event_resolver_create(const struct event_context *context,
							const char *pmu_root,
							struct notices *notices);
void event_resolver_destroy(struct event_resolver *resolver);

/* Closes the files that uprobes are opened by. Returns whether there were any. */
bool event_resolver_close_files(struct event_resolver *resolver);

/* Appends the event, or for a glob several. They must be freed before the resolver is. */
must_check struct error *event_resolve(struct event_resolver *resolver,
				       const struct event_spec *spec, event_list *events);
void event_free(struct event *event);
void event_list_free(event_list *events);

/* Sets the rate of the event's parts, from its spec, the options or the event's kind. */
void event_choose_rate(const struct event_resolver *resolver, const struct event_spec *spec,
		       struct event *event);

/* For an event that has a frequency. */
void event_lower_frequency(const struct event_resolver *resolver, uint32_t frequency,
			   struct event *event);

enum event_family {
	FAMILY_TIME,
	FAMILY_MEMORY,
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

/* The usage error for an unknown name, which suggests the nearest known one. */
never_null struct error *event_unknown(struct event_resolver *resolver, const char *name);
