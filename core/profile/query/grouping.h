/* Derives a sample's root nodes (its group and its cut) and its weight from its labels. */
#pragma once

#include "core/profile/query/query.h"

/* A label's value, masked if the query says so, or NULL. The caller frees it. */
char *shown_label_value(const struct query *query, const char *key, const struct labels *labels);

/* The same as it was recorded, in `labels` or in `digits`. */
const char *recorded_label_value(const struct labels *labels, const char *key,
				 struct figure *digits);

/* It is a field in a file that another tool has rewritten. */
static inline bool is_cmdline_key(const char *key)
{
	return same_text(label_name(key), LABEL_KEY_CMDLINE);
}

/* The name of the sample's group, which the caller frees; NULL if it has none. */
char *group_name(const struct query *query, const struct labels *labels);

/* "[cut: reason]", which the caller frees; NULL for a stack that is not cut. */
char *cut_name(const struct labels *labels);

/* The id of the pseudo-function for a group or a cut of this name. */
function_id root_function_id(const char *name);

/* Whether the sample's group or its cut is that function. False for an id of 0. */
bool is_under_root(const struct query *query, const struct labels *labels, function_id id);
