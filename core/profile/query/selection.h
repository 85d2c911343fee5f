/* Applies a query's filters: to a sample's labels, and to the functions in its stack. */
#pragma once

#include "core/base/pattern.h"
#include "core/profile/query/query.h"
#include "core/profile/store/internal.h"

struct selection {
	struct profile *profile;
	const struct query *query;
	struct pattern *comm, *label_value, *dso, *focus, *filter;
	uint8_t needed;			    /* the MATCH_ flags that a stack must have */
	VEC(uint8_t) of_stack, of_function; /* cached MATCH_ flags; 0 if not computed yet */
	VEC(uint32_t) path;
};

void selection_init(struct selection *selection, struct profile *profile,
		    const struct query *query);
void selection_free(struct selection *selection);

bool selects_labels(const struct selection *selection, const struct labels *labels,
		    bool ignore_ids);

/* `through_root`: the function that query.through names is the sample's group or cut. */
bool selects_stack(struct selection *selection, uint32_t stack, bool through_root);
