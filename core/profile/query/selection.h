/* Which samples a query is about: by time, by labels, and by what their stacks pass through. */
#pragma once

#include "core/base/pattern.h"
#include "core/profile/query/query.h"
#include "core/profile/store/internal.h"

struct selection {
	struct profile *profile;
	const struct query *query;
	struct pattern *comm, *capture, *dso, *focus, *filter;
	uint8_t needed;			    /* the marks that a stack must have */
	VEC(uint8_t) of_stack, of_function; /* the marks found so far */
	VEC(uint32_t) path;
};

void selection_init(struct selection *selection, struct profile *profile,
		    const struct query *query);
void selection_free(struct selection *selection);

bool selects_labels(const struct selection *selection, const struct labels *labels,
		    bool ignore_ids);

/* `through_root`: the function that query.through names is one of the stack's roots. */
bool selects_stack(struct selection *selection, uint32_t stack, bool through_root);
