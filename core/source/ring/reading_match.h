/* Keeps instant readings until their samples come out of the rings, and pairs the two. */
#pragma once

#include "core/base/text.h"
#include "core/model/record.h"

/* One CPU's readings, oldest first. */
struct waiting_readings {
	struct buffer entries;
	size_t oldest; /* an offset in `entries` */
};

/* A zeroed struct is empty. */
struct reading_match {
	VEC(struct waiting_readings) by_cpu;
	int order_votes; /* that this kernel takes an overflow's time before it runs BPF */
};

void reading_match_add(struct reading_match *match, const struct reading *reading);

/* A sample's reading, or NULL; `series` is its open event's. Valid until the next call. */
const struct reading *reading_match_find(struct reading_match *match, const struct record *sample,
					 uint32_t series);

/*
 * For a sample that has found none, though BPF runs at every overflow of its event. A hypervisor
 * may have stopped the CPU just before the read, which is then still the first since the sample's
 * time.
 */
const struct reading *reading_match_find_delayed(struct reading_match *match,
						 const struct record *sample);

/* Frees the readings that no sample after `time` can have. */
void reading_match_expire(struct reading_match *match, uint64_t time);
void reading_match_free(struct reading_match *match);
