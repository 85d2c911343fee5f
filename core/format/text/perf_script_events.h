/* The events of perf script's text, with the names and units that they have in perf.data. */
#pragma once

#include "core/format/text/perf_script_head.h"
#include "core/format/text/text_samples.h"

struct script_event {
	uint32_t number;
	uint64_t usual_weight; /* for a sample that has no period */
	bool has_periods;
	bool is_off_cpu; /* perf gives its samples no real time */
};

/* A zeroed struct is empty. */
struct script_events {
	VEC(struct script_event) list;
	struct map by_name; /* as printed; positions plus one */
};

void script_events_free(struct script_events *events);

/* An event's first sample decides its unit. */
must_check struct error *script_events_find(struct script_events *events,
					    struct text_samples *samples, const char *line,
					    const struct perf_script_head *head,
					    struct script_event *event);
