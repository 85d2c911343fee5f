#include "unwind/walk/frame_registers.h"

bool register_in_sample(const struct trace *trace, unsigned number, uint64_t *value)
{
	if (!regs_has(trace->regs, number))
		return false;
	*value = trace->regs->value[number];
	return true;
}

bool register_in_frame(struct trace *trace, uint32_t position, unsigned number, uint64_t *value)
{
	while (position--) {
		const struct trace_frame *frame = &trace->frames[position];
		uint64_t sp = position ? frame[-1].cfa : trace->regs->value[ARCH_SP];
		int32_t offset;

		if (frame->form == RULE_SIGNAL)
			return stack_read(trace->stack, sp + arch_signal_slot(number), value);
		if (!(ARCH_CALLEE_SAVED >> number & 1))
			return false;

		/* A trampoline leaves every callee-saved register but fp alone. */
		if (frame->form == RULE_SP && number != ARCH_FP &&
		    dso_identity(frame->dso)->kind == DSO_JIT)
			continue;

		enum saved_place place =
			rule_find_register(frame->dso, frame->offset, number, &offset);

		if (place == SAVED_UNKNOWN)
			return false;
		if (place == SAVED_ON_STACK && frame->cfa + (uint64_t)offset >= sp)
			return stack_read(trace->stack, frame->cfa + (uint64_t)offset, value);
	}
	return register_in_sample(trace, number, value);
}
