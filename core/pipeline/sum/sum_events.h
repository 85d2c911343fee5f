/* The events of a sum. Those of one name and unit are one event; unlike units are never added. */
#pragma once

#include "core/base/map.h"
#include "core/base/notices.h"
#include "core/base/string_pool.h"
#include "core/pipeline/sum/sum_part.h"
#include "core/profile/store/batch.h"

struct summed_event {
	struct event_info info;
	const char *given_name; /* info.name also has the unit, if another event has this name */
	size_t file_count;
	uint64_t samples, weight;
	bool periods_differ;
};

/* A zeroed struct has none. */
struct sum_events {
	VEC(struct summed_event) all;
	struct map by_key;     /* a position plus one */
	struct map used_names; /* the hashes of the names in `all` */
	struct string_pool names;
};

void sum_events_free(struct sum_events *events);

/* Adds the next of a file's events. */
void sum_events_add(struct sum_events *events, struct part *part, const struct event_info *info);

/* Fails if the event's total would be more than a profile can hold. */
must_check struct error *sum_events_count(struct sum_events *events, uint32_t number,
					  const struct entry *entry);

/* After sum_place: picks the files whose gauges count, and says how the events were added. */
void sum_events_settle(struct sum_events *events, const part_list *parts, bool has_time,
		       struct notices *notices);

/* A file's weight, in the sum's power of ten. */
uint64_t sum_events_scale(const struct sum_events *events, const struct part_event *event,
			  uint64_t weight);
