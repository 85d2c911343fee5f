/*
 * Maglev, V8's quick optimiser, keeps no table of positions before Node 25. What it does keep is
 * how to rebuild the interpreter's frames at each call and each check, and those name the inlined
 * ones.
 */
#pragma once

#include "core/runtime/v8/v8_code.h"

/* A call's return address, even if deoptimisation has replaced it. */
uint64_t v8_maglev_original_pc(struct v8_process *process, const struct v8_code *code, uint64_t pc);

/* The scope at the site's call, or else at the next call or check. NULL if it has moved. */
const struct script_scope *v8_maglev_scope(struct v8_process *process, const struct v8_site *site);
