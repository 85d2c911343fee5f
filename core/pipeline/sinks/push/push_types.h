/* The names that Pyroscope and Grafana know each event's profiles by. */
#pragma once

#include "core/base/string_pool.h"
#include "core/model/model.h"

/* Grafana shows it as NAME:SAMPLE_TYPE:UNIT:PERIOD_TYPE:UNIT. */
struct push_type {
	const char *name, *sample_type, *period_type, *unit;
	uint64_t period;
};

/* Zero is empty. */
struct push_types {
	VEC(struct push_type) by_event;
	struct string_pool names; /* each sample type so far */
};

/* Adds the next event's type. No two events get the same, since the server would add them up. */
void push_types_add(struct push_types *types, const struct event_info *event);
void push_types_free(struct push_types *types);
