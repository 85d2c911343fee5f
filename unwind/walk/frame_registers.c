#include "unwind/walk/frame_registers.h"

bool register_in_sample(const struct trace *trace, unsigned number, uint64_t *value)
{
	if (!regs_has(trace->regs, number))
		return false;
	*value = trace->regs->value[number];
	return true;
}

static enum saved_place find_inferred(const struct trace *trace, const struct trace_frame *frame,
				      unsigned number, int32_t *cfa_offset)
{
	struct frame_site site = site_of_frame(trace, frame);
	const struct inferred_rule *rule = inferred_rule_used(&site);

	if (!rule)
		return SAVED_UNKNOWN;

	struct place place = rule->frames[rule->used].saved[saved_register_index(number)];

	*cfa_offset = place.offset;
	if (place.base == BASE_CFA && place.is_in_memory)
		return SAVED_ON_STACK;
	return place.base == number && !place.offset && !place.is_in_memory ? SAVED_NOWHERE
									    : SAVED_UNKNOWN;
}

static enum saved_place find_saved(const struct trace *trace, const struct trace_frame *frame,
				   unsigned number, int32_t *cfa_offset)
{
	if (!(ARCH_CALLEE_SAVED >> number & 1))
		return number == ARCH_RETURN_COLUMN ? SAVED_UNKNOWN : SAVED_NOWHERE;
	if (frame->form == RULE_NONE || frame->form == RULE_ENTRY)
		return find_inferred(trace, frame, number, cfa_offset);

	/* A trampoline leaves every callee-saved register but fp alone. */
	if (frame->form == RULE_SP && number != ARCH_FP &&
	    dso_identity(frame->dso)->kind == DSO_JIT)
		return SAVED_NOWHERE;
	return rule_find_register(frame->dso, frame->offset, number, cfa_offset);
}

bool register_in_frame(struct trace *trace, uint32_t position, unsigned number, uint64_t *value)
{
	while (position--) {
		const struct trace_frame *frame = &trace->frames[position];
		uint64_t sp = position ? frame[-1].cfa : trace->regs->value[ARCH_SP];
		int32_t offset;

		if (frame->form == RULE_SIGNAL)
			return stack_read(trace->stack, sp + arch_signal_slot(number), value);

		enum saved_place place = find_saved(trace, frame, number, &offset);

		if (place == SAVED_UNKNOWN)
			return false;
		if (place == SAVED_ON_STACK && frame->cfa + (uint64_t)offset >= sp)
			return stack_read(trace->stack, frame->cfa + (uint64_t)offset, value);
	}
	return register_in_sample(trace, number, value);
}

bool register_at_cursor(struct trace *trace, unsigned number, uint64_t *value)
{
	const struct cursor *cursor = &trace->cursor;

	if (number == ARCH_SP) {
		*value = cursor->sp;
		return !cursor->sp_is_floor;
	}
	if (number == ARCH_FP) {
		*value = cursor->fp;
		return !cursor->fp_unknown;
	}
	if (ARCH_HAS_LINK_REGISTER && number == ARCH_RETURN_COLUMN) {
		*value = cursor->link;
		return cursor->link;
	}
	return number != ARCH_PC && register_in_frame(trace, trace->count - 1, number, value);
}
