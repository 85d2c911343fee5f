/*
 * Each perf.data file of a sum opens its own DSOs. The profile is given one of each, since every
 * DSO that it names has symbols, debug information and perhaps a descriptor of its own.
 */
#pragma once

#include "core/base/map.h"
#include "core/profile/store/batch.h"

/* A zeroed struct is empty. */
struct sum_dsos {
	struct map files; /* by a hash of their identity; a reference each */
	dso_list kernels; /* a reference each */
};

void sum_dsos_free(struct sum_dsos *dsos);

/* Replaces the batch's DSOs with earlier ones that give the same names. */
void sum_dsos_share(struct sum_dsos *dsos, struct batch *batch, struct notices *notices);
