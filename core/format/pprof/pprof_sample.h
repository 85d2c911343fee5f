/* Reads one Sample message of a pprof file, in two steps: parse it, then resolve its ids. */
#pragma once

#include "core/format/pprof/pprof.h"
#include "core/format/pprof/pprof_tables.h"

/* The most sample types, or events, that a file may have. */
#define PPROF_EVENTS_MAX 4096

struct pprof_label {
	uint64_t fields[PPROF_LABEL_FIELDS];
};

struct pprof_total {
	uint64_t samples, weight;
};

/* Zero is empty. It keeps its memory from one sample to the next. */
struct pprof_sample {
	number_list locations, values;
	VEC(struct pprof_label) raw_labels;
	uint64_t identity; /* its number in a file that stacktop wrote, or 0 */

	/* From pprof_sample_resolve. */
	struct labels labels; /* all but the event */
	uint32_t stack;
	const char *event; /* or NULL */
	uint64_t time, weight;
	bool has_time;
	struct buffer list; /* holds labels.list */

	/* Of all that pprof_sample_add has added, by event. Events of one name are one event. */
	VEC(struct pprof_total) totals;
};

void pprof_sample_free(struct pprof_sample *sample);

must_check struct error *pprof_sample_parse(struct pprof_sample *sample, struct reader message);

/* Encodes the sample without its values, as a key for summing equal samples. */
void pprof_sample_key(const struct pprof_sample *sample, struct buffer *key);

/* It calls pprof_tables_make_room first. */
must_check struct error *pprof_sample_resolve(struct pprof_sample *sample,
					      struct pprof_tables *tables);

/* Adds only to `totals`. */
must_check struct error *pprof_sample_count(struct pprof_sample *sample, uint32_t event,
					    uint64_t samples, uint64_t weight);

/* Counts the resolved sample under an event of the builder. */
must_check struct error *pprof_sample_add(struct pprof_sample *sample,
					  struct profile_builder *builder, uint32_t event,
					  uint64_t samples, uint64_t weight);

/* Whether an uncounted event's weights are whole numbers of its timer's periods. */
static inline bool weighs_whole_periods(const struct event_info *event)
{
	return event->frequency && event->period;
}

/* What stands in for the count of an uncounted event's sample. */
static inline uint64_t implied_samples(const struct event_info *event, uint64_t weight)
{
	return weighs_whole_periods(event) ? MAX(weight / event->period, 1) : 1;
}

/* Adds to a running total. Fails at 2^63, so that later sums and differences cannot overflow. */
must_check struct error *pprof_count(uint64_t value, uint64_t *total);

/* The nanoseconds in a unit such as "milliseconds"; 0 if it is no unit of time. */
uint64_t pprof_time_unit(const char *unit);
