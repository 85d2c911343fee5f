/* The summary counts samples. Where their weights give other shares, a notice adds those. */
#pragma once

#include "core/profile/query/snapshot.h"

void explain_weighted_cuts(const struct profile *profile, const struct query *query,
			   struct notices *notices);
