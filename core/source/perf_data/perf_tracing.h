/* The formats of tracepoints, which perf copies from tracefs into its file. */
#pragma once

#include "core/base/map.h"
#include "core/base/reader.h"
#include "core/source/event/tracepoint.h"

struct traced_event {
	char *name;		       /* "group:name" */
	struct tracepoint *tracepoint; /* NULL if its format failed to parse */
};

/* A zeroed struct is empty. */
struct perf_tracing {
	struct map events;     /* by id, which is an attribute's config */
	struct error *failure; /* the first parse error */
};

void perf_tracing_free(struct perf_tracing *tracing);

/* Marks the reader as failed if the section is damaged. */
void perf_tracing_read(struct perf_tracing *tracing, struct reader *section);

/* NULL unless the attribute is a tracepoint whose format is known. */
struct traced_event *perf_tracing_find(const struct perf_tracing *tracing,
				       const struct perf_event_attr *attr);
