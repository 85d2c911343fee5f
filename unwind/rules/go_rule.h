/* Compiles a rule from Go's own table of frame sizes. */
#pragma once

#include "unwind/rules/rule.h"

/* Returns false if the table does not cover the address. */
bool go_rule_compile(struct dso *dso, uint64_t address, bool is_return, struct rule *rule);
