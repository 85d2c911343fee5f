#include "unwind/walk/trace.h"

#include "unwind/walk/frame_pointer.h"
#include "unwind/walk/go_switch.h"
#include "unwind/walk/inferred_step.h"
#include "unwind/walk/libunwind.h"
#include "unwind/walk/stack_switch.h"

#define FRAME_SIZE_MAX (1024 * MIB)
#define KERNEL_CHAIN_MAX 127 /* kernel.perf_event_max_stack, unless it was changed */

static inline void record(struct trace_frame *frame, const struct cached_rule *cached, uint64_t pc,
			  bool is_return, uint64_t time)
{
	*frame = (struct trace_frame){.dso = cached->dso,
				      .offset = cached->offset,
				      .pc = pc,
				      .into_function = cached->rule.into_function,
				      .form = cached->rule.form,
				      .is_return = is_return};
	if (unlikely(cached->is_jit))
		frame->offset = dso_jit_offset(cached->dso, cached->offset, time);
}

/*
 * The fast path: nearly every frame is an ordinary function, in the middle of a call. This steps a
 * run of them with its state in registers, and stops at the first that needs the general case.
 */
static void run_plain_frames(struct trace *trace)
{
	struct cursor *cursor = &trace->cursor;
	const struct stack_view stack = *trace->stack;
	struct rule_cache *rules = trace->rules;
	uint64_t version = address_map_version(trace->map);
	uint64_t pc = cursor->pc, sp = cursor->sp, fp = cursor->fp;
	struct trace_frame *frame = trace->frames + trace->count,
			   *end = trace->frames + trace->capacity;

	for (; frame < end; frame++) {
		const struct cached_rule *cached =
			rule_cache_find(rules, trace->map, version, pc, true);

		if (unlikely(!cached || cached->rule.form > RULE_FP))
			break;

		const struct rule *rule = &cached->rule;
		uint64_t cfa = (rule->form == RULE_SP ? sp : fp) + (uint64_t)rule->cfa_offset;
		uint64_t return_slot = cfa + (uint64_t)rule->return_offset;
		uint64_t fp_slot = cfa + (uint64_t)rule->fp_offset;

		if (unlikely(cfa <= sp || !rule->return_offset ||
			     !stack_holds(&stack, return_slot) || !stack_holds(&stack, fp_slot)))
			break;
		*frame = (struct trace_frame){cached->dso,	   cached->offset, pc,	cfa,
					      rule->into_function, rule->form,	   true};
		if (rule->fp_offset)
			memcpy(&fp, stack.bytes + (fp_slot - stack.base), sizeof(fp));
		memcpy(&pc, stack.bytes + (return_slot - stack.base), sizeof(pc));
		pc = arch_strip_return_address(pc);
		sp = cfa;
	}
	trace->count = (uint32_t)(frame - trace->frames);
	cursor_return(cursor, pc, sp, fp);
}

static enum stack_status find_cfa(struct trace *trace, const struct rule *rule,
				  struct trace_frame *frame)
{
	struct cursor *cursor = &trace->cursor;
	uint64_t cfa;

	if (rule->form == RULE_SP && !cursor->sp_is_floor) {
		cfa = cursor->sp + (uint64_t)rule->cfa_offset;
	} else if (rule->form == RULE_SAVED_SP) {
		if (!stack_read(trace->stack, cursor->sp + (uint64_t)rule->cfa_offset, &cfa) &&
		    !(rule->cfa_offset < 0 && saved_sp_recover(trace, frame, &cfa)))
			return STACK_COPY_ENDED;
		cfa += sizeof(cfa);
	} else if (cursor->fp_unknown && !frame_pointer_recover(trace, rule, frame)) {
		return STACK_NO_UNWIND_INFO;
	} else if (rule->form == RULE_FP) {
		cfa = cursor->fp + (uint64_t)rule->cfa_offset;
	} else if (rule->form == RULE_REALIGNED) {
		if (!stack_read(trace->stack, cursor->fp + (uint64_t)rule->cfa_offset, &cfa))
			return STACK_COPY_ENDED;
	} else if (rule->fp_offset) {
		cfa = cursor->fp - (uint64_t)rule->fp_offset; /* it points at where it was saved */
	} else {
		return STACK_NO_UNWIND_INFO;
	}
	if (cfa - cursor->sp > FRAME_SIZE_MAX || (cfa == cursor->sp && cursor->is_return))
		return STACK_BAD_FRAME;
	frame->cfa = cfa;
	return STEPPED;
}

static enum stack_status step_by_rule(struct trace *trace, const struct rule *rule,
				      struct trace_frame *frame)
{
	enum stack_status status = find_cfa(trace, rule, frame);

	if (status != STEPPED)
		return status;

	struct cursor *cursor = &trace->cursor;
	uint64_t address = cursor->link, fp = cursor->fp;
	uint64_t return_slot = frame->cfa + (uint64_t)rule->return_offset;
	uint64_t fp_slot =
		rule->form == RULE_REALIGNED ? fp : frame->cfa + (uint64_t)rule->fp_offset;

	/* In an epilogue, the rules still refer to slots that have already been popped. */
	bool fp_saved = (rule->fp_offset || rule->form == RULE_REALIGNED) && fp_slot >= cursor->sp;
	bool fp_unknown = cursor->fp_unknown && !fp_saved;

	if (!rule->return_offset && !address)
		return STACK_NO_UNWIND_INFO;
	if ((fp_saved && !stack_read(trace->stack, fp_slot, &fp)) ||
	    (rule->return_offset && !stack_read(trace->stack, return_slot, &address)))
		return STACK_COPY_ENDED;
	cursor_return(cursor, address, frame->cfa, fp);
	cursor->fp_unknown = fp_unknown;
	return STEPPED;
}

static enum stack_status step_over_signal(struct trace *trace, struct trace_frame *frame)
{
	struct cursor next = {0};
	struct stack_view *stack = trace->stack;
	uint64_t context = trace->cursor.sp;

	if (!stack_read(stack, context + arch_signal_slot(ARCH_FP), &next.fp) ||
	    !stack_read(stack, context + arch_signal_slot(ARCH_SP), &next.sp) ||
	    !stack_read(stack, context + arch_signal_slot(ARCH_PC), &next.pc) ||
	    (ARCH_HAS_LINK_REGISTER &&
	     !stack_read(stack, context + arch_signal_slot(ARCH_RETURN_COLUMN), &next.link)))
		return STACK_COPY_ENDED;
	frame->cfa = next.sp;
	trace->cursor = next;
	return STEPPED;
}

/* A fiber's first function is entered as if by a call, so with the stack aligned. */
static enum stack_status end_at_fiber_root(const struct cursor *cursor)
{
	return !cursor->by_guess && cursor->sp % STACK_POINTER_ALIGNMENT == 0 ? STACK_WHOLE
									      : STACK_BAD_FRAME;
}

static enum stack_status drop_bad_frame(struct trace *trace)
{
	trace->count--;
	return STACK_BAD_FRAME;
}

static enum stack_status ask_stepper(struct trace *trace, struct trace_frame *frame)
{
	struct cursor cursor = trace->cursor;
	enum stack_status status = trace->stepper->step(trace->stepper, trace, frame);

	if (status == STEPPED) {
		trace->last_stepped = trace->count;
		trace->last_stepped_cursor = cursor;
	} else if (status == STACK_COPY_ENDED && !frame->cfa && trace->last_stepped &&
		   trace->last_stepped == trace->count - 1) {
		/* A join needs a named frame to start from. */
		trace->count--;
		trace->cursor = trace->last_stepped_cursor;
	}
	return status;
}

static enum stack_status step_without_rule(struct trace *trace, const struct rule *rule,
					   struct trace_frame *frame)
{
	enum stack_status status = trace->stepper ? ask_stepper(trace, frame) : NOT_STEPPED;

	if (status != NOT_STEPPED)
		return status;
	if (trace->method == UNWIND_DWARF)
		return STACK_NO_UNWIND_INFO;
	status = inferred_step(trace, frame);
	if (status != NOT_STEPPED)
		return status;
	return rule->distrusts_fp ? STACK_NO_UNWIND_INFO : frame_pointer_step(trace, frame);
}

static enum stack_status step(struct trace *trace, const struct rule *rule,
			      struct trace_frame *frame)
{
	if (trace->method == UNWIND_LIBUNWIND && libunwind_covers(&trace->cursor, rule, frame))
		return libunwind_step(trace, frame);

	switch ((enum rule_form)rule->form) {
	case RULE_SP:
	case RULE_FP:
	case RULE_REALIGNED:
	case RULE_SAVED_SP:
		return step_by_rule(trace, rule, frame);
	case RULE_SIGNAL:
		return step_over_signal(trace, frame);
	case RULE_COMPLEX:
		return libunwind_step(trace, frame);
	case RULE_SWITCH:
		return rule->switch_kind < SWITCH_GO_SYSTEM ? switch_step(trace, rule)
							    : go_switch_step(trace, rule, frame);
	case RULE_ROOT:
		return STACK_WHOLE;
	case RULE_FIBER_END:
		return end_at_fiber_root(&trace->cursor);
	case RULE_INVALID:
		return drop_bad_frame(trace);
	case RULE_ENTRY:
		if (trace->method == UNWIND_DWARF && !trace->cursor.fp && !trace->cursor.fp_unknown)
			return STACK_WHOLE;
		break;
	case RULE_NONE:
		/* If this return address follows no call, the callee's rule was wrong. */
		if (trace->count > 1 && trace->cursor.is_return && !trace->cursor.by_guess &&
		    !rule->after_call)
			return drop_bad_frame(trace);
		break;
	}
	return step_without_rule(trace, rule, frame);
}

static enum stack_status end_outside_code(struct trace *trace)
{
	const struct cursor *cursor = &trace->cursor;

	if (!cursor->is_return) {
		trace->frames[trace->count++] = (struct trace_frame){
			.offset = cursor->pc, .pc = cursor->pc, .form = RULE_NONE};
		return STACK_NO_UNWIND_INFO;
	}

	/* A pinned reader may have come after the other stack's frames had returned. */
	if (!cursor->pc && trace->switches.count && trace->reading && trace->reading->sample_time)
		return STACK_OTHER_STACK;

	/* A zero return address ends a fiber, but just above a leaf it suggests a wrong rule. */
	return !cursor->pc && trace->count > 1 ? end_at_fiber_root(cursor) : STACK_BAD_FRAME;
}

static bool is_plain(const struct trace *trace)
{
	const struct cursor *cursor = &trace->cursor;

	return cursor->is_return && !cursor->fp_unknown && !cursor->by_guess &&
	       trace->method != UNWIND_LIBUNWIND;
}

enum stack_status trace_run(struct trace *trace)
{
	const struct cursor *cursor = &trace->cursor;
	enum stack_status status = STEPPED;

	libunwind_begin(trace->libunwind);
	trace->switches.count = 0;
	for (trace->count = trace->last_stepped = 0; status == STEPPED;) {
		if (is_plain(trace))
			run_plain_frames(trace);
		if (trace->count == trace->capacity)
			return STACK_MAX_STACK;

		const struct cached_rule *cached = trace_rule(trace, cursor->pc, cursor->is_return);

		if (!cached)
			return end_outside_code(trace);

		struct trace_frame *frame = &trace->frames[trace->count++];
		struct rule rule = cached->rule; /* a step may evict the cache slot */

		record(frame, cached, cursor->pc, cursor->is_return, trace->time);
		if (unlikely(cached->is_jit)) {
			rule = rule_find_in_jit(frame->dso, trace->map, frame->pc, frame->is_return,
						trace->time);
			frame->form = rule.form;
			frame->into_function = rule.into_function;
		}
		status = step(trace, &rule, frame);
	}
	return status == STACK_COPY_ENDED && trace->switches.count ? STACK_OTHER_STACK : status;
}

enum stack_status trace_adopt(struct trace *trace, const uint64_t *addresses, size_t count)
{
	for (trace->count = 0; trace->count < count;) {
		if (trace->count == trace->capacity)
			return STACK_MAX_STACK;

		bool is_return = trace->count > 0;
		uint64_t pc = addresses[trace->count];
		const struct cached_rule *cached = trace_rule(trace, pc, is_return);

		if (!cached && is_return)
			return STACK_BAD_FRAME;
		if (!cached) {
			trace->frames[trace->count++] = (struct trace_frame){.offset = pc};
			continue;
		}
		record(&trace->frames[trace->count++], cached, pc, is_return, trace->time);
		if (cached->rule.form == RULE_ROOT || cached->rule.form == RULE_ENTRY)
			return STACK_WHOLE;

		struct rule rule = cached->rule;
		enum stack_status status = is_return ? go_switch_in_chain(trace, &rule) : STEPPED;

		if (status != STEPPED)
			return status;
	}
	if (count <= 1)
		return STACK_NO_USER_STACK;
	return count >= KERNEL_CHAIN_MAX ? STACK_MAX_STACK : STACK_BAD_FRAME;
}
