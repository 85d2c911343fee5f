/* Finds the functions, inlined or not, that run at an address of compiled code. */
#pragma once

#include "core/runtime/v8/v8_code.h"

/* These give NULL if what they need has moved. */
const struct script_scope *v8_optimized_scope(struct v8_process *process, struct v8_site *site);
const struct script_scope *v8_baseline_scope(struct v8_process *process, struct v8_site *site,
					     struct v8_function *function);
