/* Finds the layout of Go's runtime in its own machine code, which a stripped file has too. */
#pragma once

#include "core/instant/read_plan.h"
#include "symbols/dso/dso.h"

/* `bias` is what the process's mapping adds to the file's addresses. False for an unknown Go. */
bool go_layout_find(struct dso *dso, uint64_t bias, struct go_plan *plan);
