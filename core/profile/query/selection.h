/* Applies a query's filters: to a sample's labels, and to the functions in its stack. */
#pragma once

#include "core/base/pattern.h"
#include "core/profile/query/longer_than.h"
#include "core/profile/store/internal.h"

struct selection {
	struct profile *profile;
	const struct query *query;
	struct pattern *comm, *label_value, *dso, *focus, *filter, *ignore;
	const struct dataset *dataset;
	struct map idle;		    /* see idle_threads.h */
	uint8_t needed;			    /* the MATCH_ flags that a stack must have */
	uint8_t of_wakers;		    /* the flags that frames in a waker's part may give */
	VEC(uint8_t) of_stack, of_function; /* cached MATCH_ flags; 0 if not computed yet */
	VEC(uint32_t) path;
};

void selection_init(struct selection *selection, struct profile *profile,
		    const struct query *query);
void selection_free(struct selection *selection);

bool has_wait_event(const struct dataset *dataset);

/* Whether any sample has such a label. It may search them all. */
bool profile_has_label(const struct profile *profile, const char *key);

/* Finds the idle threads among the samples that are about to be selected. */
void selection_find_idle(struct selection *selection, struct span span);

static inline bool is_idle_thread(const struct selection *selection, const struct labels *labels)
{
	return map_get(&selection->idle, pair_key(labels->pid, labels->tid));
}

/* Applies `longer_than` and `no_idle`. What they drop is in no row, as with a filter on stacks. */
struct length_verdict judge_sample(const struct selection *selection, const struct labels *labels);

bool selects_labels(const struct selection *selection, const struct labels *labels,
		    bool ignore_ids);

/* `through_root`: the function that query.through names is the sample's group or cut. */
bool selects_stack(struct selection *selection, uint32_t stack, bool through_root);
