#include "unwind/walk/go_switch.h"

#include "unwind/rules/call_check.h"
#include "unwind/walk/stack_switch.h"

#define R12 12

/* morestack calls newstack, and that reaches the scheduler within this many frames. */
#define YIELD_DEPTH_MAX 4

static enum switch_kind switch_at(struct trace *trace, uint64_t pc, bool is_return)
{
	const struct cached_rule *cached = trace_rule(trace, pc, is_return);

	return cached ? cached->rule.switch_kind : SWITCH_NONE;
}

/* morestack also preempts. The thread's goroutine is then none, or already the next. */
static bool belongs_to_no_goroutine(struct trace *trace, const struct rule *rule)
{
	if (rule->switch_kind != SWITCH_GO_GROWTH)
		return rule->switch_kind == SWITCH_GO_SCHEDULER;
	for (uint32_t depth = 2; depth <= MIN(trace->count, YIELD_DEPTH_MAX + 1); depth++) {
		const struct trace_frame *frame = &trace->frames[trace->count - depth];

		if (switch_at(trace, frame->pc, frame->is_return) == SWITCH_GO_YIELDS)
			return true;
	}
	return false;
}

static enum call_evidence evidence_for(struct trace *trace, uint64_t address,
				       const struct trace_frame *frame)
{
	const struct cached_rule *cached = trace_rule(trace, address, true);

	return cached ? call_reaches(cached->dso, cached->offset, frame->dso, frame->offset)
		      : CALL_IMPOSSIBLE;
}

/* Whether the function is on the stack that it was called on. */
static bool has_not_switched(struct trace *trace, const struct rule *rule,
			     const struct trace_frame *frame)
{
	uint64_t slot = trace->cursor.sp + (uint64_t)(rule->cfa_offset + rule->return_offset), word;

	return stack_read(trace->stack, slot, &word) &&
	       evidence_for(trace, word, frame) == CALL_CERTAIN;
}

/* Returns what is still unused of the sample's reading. */
static struct go_reading *note_switch(struct trace *trace, const struct trace_frame *frame)
{
	struct trace_switches *switches = &trace->switches;

	switch_note(trace);
	if (!switches->go_frame && trace->reading)
		switches->go = trace->reading->go;
	switches->go_frame = frame;
	return &switches->go;
}

static enum stack_status return_to_caller(struct trace *trace, const struct rule *rule,
					  struct trace_frame *frame, uint64_t cfa)
{
	uint64_t address;

	if (!stack_read(trace->stack, cfa + (uint64_t)rule->return_offset, &address))
		return STACK_COPY_ENDED;
	if (evidence_for(trace, address, frame) == CALL_IMPOSSIBLE)
		return STACK_OTHER_STACK;
	return switch_return(trace, rule, cfa);
}

static enum stack_status step_to_goroutine(struct trace *trace, const struct rule *rule,
					   struct trace_frame *frame)
{
	struct go_reading *go = note_switch(trace, frame);
	uint64_t sp = go->saved_sp;

	go->saved_sp = 0;
	if (go->system_sp - trace->cursor.sp > SWITCH_FRAME_MAX || sp < go->low || sp >= go->high)
		return STACK_OTHER_STACK;

	if (rule->switch_kind == SWITCH_GO_SYSTEM) {
		trace->cursor.fp_unknown = true;
		return switch_at(trace, go->saved_pc, false) == SWITCH_GO_MARK
			       ? return_to_caller(trace, rule, frame,
						  sp + (uint64_t)rule->cfa_offset)
			       : STACK_OTHER_STACK;
	}

	/* morestack saves its caller's state, and the stack is moved without the return address. */
	if (evidence_for(trace, go->saved_pc, frame) != CALL_CERTAIN)
		return STACK_OTHER_STACK;
	frame->cfa = sp;
	cursor_return(&trace->cursor, go->saved_pc, sp, 0);
	trace->cursor.fp_unknown = true;
	return STEPPED;
}

/*
 * cgocallback has a frame of the same size on each stack. That on the goroutine's is just below
 * where the goroutine left it, and has its saved pc. The other has the earlier `system_sp`.
 */
static enum stack_status step_to_c(struct trace *trace, const struct rule *rule,
				   struct trace_frame *frame)
{
	struct go_reading *go = note_switch(trace, frame);
	uint64_t sp = trace->cursor.sp, system_sp = go->system_sp;

	if (sp < go->low || sp >= go->high)
		return STACK_OTHER_STACK;
	go->saved_sp = sp + (uint64_t)rule->cfa_offset;
	if (!stack_read(trace->stack, go->saved_sp + (uint64_t)rule->return_offset,
			&go->saved_pc) ||
	    !stack_read(trace->stack, system_sp, &go->system_sp))
		return STACK_COPY_ENDED;
	return return_to_caller(trace, rule, frame, system_sp + (uint64_t)rule->cfa_offset);
}

/* The frame pointer leads to the frame, but not at the very start and end, when sp still does. */
static enum stack_status step_from_vdso(struct trace *trace, const struct rule *rule,
					struct trace_frame *frame)
{
	const struct cursor *cursor = &trace->cursor;
	uint64_t cfa = cursor->fp + FRAME_RECORD_SIZE;
	bool is_first = trace->count == 1 && regs_has(trace->regs, R12);

	if (!cursor->is_return &&
	    !(is_first && trace->regs->value[R12] + (uint64_t)rule->cfa_offset == cfa))
		cfa = cursor->sp + (uint64_t)rule->cfa_offset;
	else if (cursor->fp_unknown)
		return STACK_OTHER_STACK;
	if (cfa - cursor->sp > (uint64_t)rule->cfa_offset + SWITCH_FRAME_MAX)
		note_switch(trace, frame);
	return return_to_caller(trace, rule, frame, cfa);
}

enum stack_status go_switch_step(struct trace *trace, const struct rule *rule,
				 struct trace_frame *frame)
{
	enum switch_kind kind = rule->switch_kind;
	uint64_t sp = trace->cursor.sp;

	if (ARCH_HAS_LINK_REGISTER)
		return belongs_to_no_goroutine(trace, rule) ? STACK_WHOLE : STACK_OTHER_STACK;
	if (kind == SWITCH_GO_VDSO)
		return step_from_vdso(trace, rule, frame);
	if (kind == SWITCH_GO_ALIGNED)
		return stack_read(trace->stack, sp + (uint64_t)rule->slot_offset, &sp)
			       ? return_to_caller(trace, rule, frame,
						  sp + (uint64_t)rule->cfa_offset)
			       : STACK_COPY_ENDED;
	if ((!frame->is_return || kind == SWITCH_GO_CALLBACK) &&
	    has_not_switched(trace, rule, frame))
		return switch_return(trace, rule, sp + (uint64_t)rule->cfa_offset);
	if (belongs_to_no_goroutine(trace, rule))
		return STACK_WHOLE;
	if (kind == SWITCH_GO_UNKNOWN)
		return STACK_OTHER_STACK;
	return kind == SWITCH_GO_CALLBACK ? step_to_c(trace, rule, frame)
					  : step_to_goroutine(trace, rule, frame);
}

enum stack_status go_switch_in_chain(struct trace *trace, const struct rule *rule)
{
	if (rule->form != RULE_SWITCH || rule->switch_kind < SWITCH_GO_SYSTEM)
		return STEPPED;
	if (belongs_to_no_goroutine(trace, rule))
		return STACK_WHOLE;

	/* Past a function with no frame record, the chain would skip its caller. */
	return rule->fp_offset ? STEPPED : STACK_OTHER_STACK;
}
