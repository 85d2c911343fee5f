/* Corrects the call frame information that OCaml's compiler is known to get wrong on x86-64. */
#pragma once

#include "symbols/dso/eh_frame.h"
#include "unwind/rules/rule.h"

/* `rule` is the file's own for the address, which is in the function of `entry`. */
void ocaml_rule_correct(struct dso *dso, const struct eh_frame_entry *entry, uint64_t address,
			struct rule *rule);
