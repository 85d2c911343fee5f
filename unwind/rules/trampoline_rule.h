/* Recognises CPython's trampolines (see trampolines.h) among a process's generated code. */
#pragma once

#include "unwind/arch/trampolines.h"
#include "unwind/rules/rule.h"

/* The form of the trampolines that a DSO generates, or NULL. Slow, so cache the result. */
const struct trampoline *trampoline_made_by(const struct dso *dso);

/*
 * Returns the rule at `pc` in a JIT DSO, which is RULE_NONE outside a copy of `trampoline`. It
 * reads the process's memory, or else its JIT files, so cache the result.
 */
struct rule trampoline_compile(const struct trampoline *trampoline, const struct dso *dso,
			       uint64_t pc, bool is_return);
