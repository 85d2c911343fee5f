/* Visits the samples that a query selects, with their names. */
#pragma once

#include "core/profile/query/query.h"
#include "core/profile/store/profile.h"

struct sampled_frame {
	struct location_info location; /* without the sites that the query folds away */
	uint64_t key;		       /* a hash of all of `location` */
	struct dso *dso;	       /* NULL if the input supplied the names */
	const function_id *functions;  /* one for each site */
};

/* Equal samples in one slice of time. It is valid only during the visit. */
struct sample_group {
	uint64_t time; /* the start of the slice */
	const struct labels *labels;
	uint64_t samples;
	uint64_t weight;		    /* in the event's unit, regardless of query.weight */
	const struct sampled_frame *frames; /* outermost first; with no group or cut roots */
	uint32_t frame_count;
	struct dso *runtime; /* the binary that ran its script, even if that is hidden; or NULL */

	/* Only for a gauge. Names may improve between a charge and its release, but this stays. */
	uint64_t holder_key; /* a hash of the stack's addresses and the labels */
};

typedef void sample_visitor(void *context, const struct sample_group *group);

/*
 * Visits, oldest first, the samples in the query's window that pass its filters: of its event, or
 * of all with `other_events`. The same stack and labels may occur more than once in a slice.
 */
void profile_each_sample(struct profile *profile, const struct query *query, sample_visitor *visit,
			 void *context);

/* As profile_each_sample, for only the samples that the latest profile_absorb added. */
void profile_each_new_sample(struct profile *profile, const struct query *query,
			     sample_visitor *visit, void *context);

/* The latest profile_absorb's changes to gauges, which profile_each_new_sample leaves out. */
void profile_each_new_charge(struct profile *profile, const struct query *query,
			     sample_visitor *visit, void *context);
void profile_each_new_release(struct profile *profile, const struct query *query,
			      sample_visitor *visit, void *context);
bool profile_gauges_changed(const struct profile *profile);
