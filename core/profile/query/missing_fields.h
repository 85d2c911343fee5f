/* Tells the user when a query groups or weighs by a field that no sample has. */
#pragma once

#include "core/profile/query/snapshot.h"

/* Sets snapshot->missing_fields, for the snapshot's query. */
void find_missing_fields(const struct profile *profile, struct snapshot *snapshot);

/* Adds the notices. Unless `is_complete`, later samples may yet have the field. */
void snapshot_explain_fields(const struct snapshot *snapshot, bool is_complete,
			     struct notices *notices);
