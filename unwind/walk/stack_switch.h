/* Steps frames whose caller is on another stack: OCaml's, and those of -fsplit-stack. */
#pragma once

#include "unwind/walk/trace.h"

/* Notes that the trace's last frame leaves its stack. Do so before reading the next. */
void switch_note(struct trace *trace);

/* The same, if the frame's return address, at `slot`, is too far off to be on its stack. */
bool switch_note_if_far(struct trace *trace, uint64_t slot);

/* Moves to the caller of the trace's last frame, which has this CFA and the rule's offsets. */
enum stack_status switch_return(struct trace *trace, const struct rule *rule, uint64_t cfa);

/* For a RULE_SWITCH that is not one of Go's. */
enum stack_status switch_step(struct trace *trace, const struct rule *rule);
