/* One file of a sum: what a first reading found in it, and where the sum puts it. */
#pragma once

#include "core/base/vec.h"
#include "core/model/model.h"

/* One of a file's events. */
struct part_event {
	uint32_t number;    /* in the sum */
	uint32_t exponent;  /* in the file */
	uint64_t opened;    /* from the file's time zero */
	bool is_superseded; /* a gauge of which a later file of the run has the level */
};

struct part {
	const char *name;
	size_t position; /* among the files, as they were given */
	struct run_facts facts;
	VEC(struct part_event) events;
	bool has_samples;

	/* These are set by sum_place. */
	uint32_t run;	 /* from 0; rotated files share one */
	uint64_t offset; /* of its time zero, in the sum */
};

typedef VEC(struct part *) part_list;

/* A time of the file as one of the sum. Whole slices stay whole. */
static inline uint64_t part_time(const struct part *part, uint64_t time)
{
	return part->offset - part->offset % SLICE_LENGTH + time;
}
