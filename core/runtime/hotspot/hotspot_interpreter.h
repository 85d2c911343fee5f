/* The frames of HotSpot's template interpreter, on x86-64. */
#pragma once

#include "core/runtime/hotspot/hotspot_code.h"

/* DWARF's numbers for the registers that the interpreter's calling convention uses. */
enum {
	REGISTER_RETURN = 0,	 /* rax: the return address, while arguments are moved */
	REGISTER_METHOD = 3,	 /* rbx */
	REGISTER_CALLER_SP = 13, /* r13, which has the bytecode pointer once the frame is built */
};

/* One guess at how a frame returns. */
struct java_caller {
	uint64_t pc, sp, fp;
	uint64_t slot; /* where `pc` was read, or 0 */
};

/* A register of the sample's innermost frame; 0 in any other, or if the sample lacks it. */
static inline uint64_t leaf_register(const struct trace *trace, unsigned number)
{
	return trace->count == 1 && regs_has(trace->regs, number) ? trace->regs->value[number] : 0;
}

/* False if the words at `fp` are in the copy, and are no interpreted frame above `sp`. */
bool hotspot_may_be_interpreted_frame(struct hotspot_process *process, struct trace *trace,
				      uint64_t sp, uint64_t fp);

/* Names the frame at the cursor, and finds its caller. Returns STEPPED, or why it cannot. */
enum stack_status hotspot_find_interpreted_caller(struct hotspot_process *process,
						  struct trace *trace, struct trace_frame *frame,
						  struct java_caller *caller);

/* For code that has no frame and was entered by the interpreter's convention. */
bool hotspot_find_frameless_caller(struct hotspot_process *process, struct trace *trace,
				   struct java_caller *caller);
