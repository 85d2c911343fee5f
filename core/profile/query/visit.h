/* Visits the samples that a query selects, with their names. */
#pragma once

#include "core/profile/query/query.h"
#include "core/profile/store/profile.h"

struct sampled_frame {
	struct location_info location; /* without the sites that the query folds away */
	uint64_t key;		       /* a hash of all of `location` */
	struct dso *dso;	       /* NULL if the frame came with its names */
	const function_id *functions;  /* one for each site */
};

/* Equal samples in one slice of time. It is valid only during the visit. */
struct sample_group {
	uint64_t time, length;
	const struct labels *labels;
	uint64_t samples;
	uint64_t weight;		    /* in the event's unit, whatever query.weight says */
	const struct sampled_frame *frames; /* outermost first; no group and no cut among them */
	uint32_t frame_count;
	uint64_t stack_key; /* a hash of the frames' keys */
};

typedef void sample_visitor(void *context, const struct sample_group *group);

/*
 * Visits, oldest first, what passes the query's window and filters: its event, or every event with
 * `other_events`. The same stack and labels may come more than once in a slice.
 */
void profile_each_sample(struct profile *profile, const struct query *query, sample_visitor *visit,
			 void *context);

/* As profile_each_sample, for only the samples that the latest profile_absorb brought. */
void profile_each_new_sample(struct profile *profile, const struct query *query,
			     sample_visitor *visit, void *context);
