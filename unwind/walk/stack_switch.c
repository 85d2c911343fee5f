#include "unwind/walk/stack_switch.h"

#define LARGEST_FRAME ((uint64_t)READING_PAGES_MAX * STACK_PAGE)

void switch_note(struct trace *trace)
{
	struct trace_switches *switches = &trace->switches;

	if (!switches->count)
		*switches = (struct trace_switches){.first_frame = trace->count,
						    .left = trace->cursor.sp};
	else if (switches->count == 1)
		switches->second_left = trace->cursor.sp;
	switches->count++;
}

bool switch_note_if_far(struct trace *trace, uint64_t slot)
{
	if (slot + ARCH_RED_ZONE + sizeof(slot) - trace->cursor.sp <= LARGEST_FRAME)
		return false;
	switch_note(trace);
	if (trace->switches.count == 1)
		trace->switches.entered = slot;
	return true;
}

enum stack_status switch_return(struct trace *trace, const struct rule *rule, uint64_t cfa)
{
	struct cursor *cursor = &trace->cursor;
	bool fp_unknown = cursor->fp_unknown && !rule->fp_offset;
	uint64_t address, fp = cursor->fp;

	if ((rule->fp_offset && !stack_read(trace->stack, cfa + (uint64_t)rule->fp_offset, &fp)) ||
	    !stack_read(trace->stack, cfa + (uint64_t)rule->return_offset, &address))
		return STACK_COPY_ENDED;
	trace->frames[trace->count - 1].cfa = cfa;
	cursor_return(cursor, address, cfa, fp);
	cursor->fp_unknown = fp_unknown;
	return STEPPED;
}

enum stack_status switch_step(struct trace *trace, const struct rule *rule)
{
	struct cursor *cursor = &trace->cursor;
	uint64_t slot = cursor->sp + (uint64_t)rule->slot_offset, base = cursor->fp;

	if (rule->switch_kind == SWITCH_BY_FP) {
		if (cursor->fp_unknown)
			return STACK_OTHER_STACK;
	} else if (cursor->sp_is_floor) {
		return STACK_NO_UNWIND_INFO;
	} else if (!stack_read(trace->stack, slot, &base)) {
		return STACK_COPY_ENDED;
	}
	switch_note(trace);
	if (rule->switch_kind == SWITCH_BY_SLOT && trace->switches.count == 1) {
		trace->switches.slot = slot;
		trace->switches.entered = base;
	}
	if (rule->switch_kind == SWITCH_BY_TWO_SLOTS && !stack_read(trace->stack, base, &base))
		return STACK_COPY_ENDED;
	return switch_return(trace, rule, base + (uint64_t)rule->cfa_offset);
}
