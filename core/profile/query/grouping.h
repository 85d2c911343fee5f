/* What a sample's labels make of it: the roots that it goes under, and how much it weighs. */
#pragma once

#include "core/profile/query/query.h"
#include "core/profile/store/batch.h"

/* The name of the sample's group, which the caller frees; NULL if it has none. */
char *group_name(const struct query *query, const struct labels *labels);

/* "[cut: reason]", which the caller frees; NULL for a stack that is not cut. */
char *cut_name(const struct labels *labels);

/* What each sample weighs, where the query counts samples or a field and not the event's unit. */
bool weight_per_sample(const struct query *query, const struct labels *labels, uint64_t *weight);

/* The id of the function that stands for a group or a cut of this name. */
function_id root_function_id(const char *name);

/* Whether the sample's group or its cut is that function. Never for an id of 0. */
bool is_under_root(const struct query *query, const struct labels *labels, function_id id);
