#include "unwind/walk/frame_pointer.h"

#include "unwind/rules/call_check.h"

#define WORD sizeof(uint64_t)
#define FRAME_SIZE_MAX (8 * MIB)
#define FUNCTION_SIZE_MAX (64 * KIB)
#define ALLOCA_SEARCH_MAX (32 * KIB)
#define SAVED_SP_SEARCH_MAX (4 * KIB)

/* NULL unless the word could be a return address. */
static const struct cached_rule *return_rule(struct trace *trace, uint64_t word)
{
	const struct cached_rule *cached = trace_rule(trace, arch_strip_return_address(word), true);

	/* Runtimes fake calls within their own code, which has no unwind information. */
	return cached && (cached->rule.after_call || cached->rule.form == RULE_NONE) ? cached
										     : NULL;
}

/* Returns the target in `dso` of the direct call before a return address, or 0. */
static uint64_t direct_callee(const struct cached_rule *cached, const struct dso *dso)
{
	uint64_t target;

	if (!cached || cached->dso != dso)
		return 0;

	struct code code = code_after(dso, cached->offset);

	if (!arch_follows_call(&code, &target) || !target)
		return 0;
	code = code_at_address(dso, target);
	return arch_is_stub(&code) ? 0 : target;
}

/*
 * An interrupted function may have no frame yet, or at all. The frame pointer is then its caller's,
 * and following it would skip that caller. `word` is the return address in that case, but it may
 * also be left over from an earlier call. The function's bounds are unknown, so compare the two
 * candidate calls: the right one has the closer target below the instruction.
 */
static bool is_frameless(struct trace *trace, const struct trace_frame *frame, uint64_t word)
{
	struct code here = code_at_offset(frame->dso, frame->offset);
	const struct cached_rule *cached = here.at ? return_rule(trace, word) : NULL;

	if (!cached || cached->is_jit || !cached->rule.after_call)
		return false;
	if (arch_is_outside_frame(&here))
		return true;

	uint64_t near = direct_callee(cached, frame->dso), far = 0, outer;
	bool from_outside = cached->dso != frame->dso;
	bool from_elsewhere = from_outside || cached->rule.form != RULE_NONE;
	struct dso *caller = cached->dso;

	if (!trace->cursor.fp_unknown &&
	    stack_read(trace->stack, trace->cursor.fp + WORD, &outer)) {
		/* In a built frame, the link register holds what it saved or points back here. */
		if (ARCH_HAS_LINK_REGISTER && from_elsewhere)
			return arch_strip_return_address(outer) != arch_strip_return_address(word);
		cached = return_rule(trace, outer);
		far = direct_callee(cached, frame->dso);

		/* The frame that fp leads to is that of a function in the caller's own file. */
		if (from_outside && direct_callee(cached, caller))
			return true;
	}
	if (!near)
		return far > here.address;

	struct code entry = code_at_address(frame->dso, near);

	return here.address - near < FUNCTION_SIZE_MAX && !arch_builds_frame(&entry) &&
	       (far < near || far > here.address);
}

static bool step_frameless(struct trace *trace, struct trace_frame *frame)
{
	struct cursor *cursor = &trace->cursor;
	uint64_t word = cursor->link, slot = 0, cfa = cursor->sp;
	bool fp_unknown = cursor->fp_unknown;

	if (!ARCH_HAS_LINK_REGISTER) {
		slot = cursor->sp;
		if (!stack_read(trace->stack, slot, &word))
			return false;
		if (word == cursor->fp) { /* just pushed */
			slot += WORD;
			if (!stack_read(trace->stack, slot, &word))
				return false;
		}
		cfa = slot + WORD;
	}
	if (!is_frameless(trace, frame, word))
		return false;
	frame->cfa = cfa;
	cursor_return(cursor, word, cfa, cursor->fp);
	cursor->fp_unknown = fp_unknown;
	return true;
}

/*
 * Whether the frame pointer belongs to an outer frame, because this code does not set it. Following
 * it would skip callers. It is checked only where the walk returns to code with unwind tables.
 */
static bool belongs_to_outer_frame(const struct cached_rule *returns_to,
				   const struct trace_frame *frame)
{
	return returns_to->rule.form != RULE_NONE && frame->dso &&
	       direct_callee(returns_to, returns_to->dso) &&
	       call_reaches(returns_to->dso, returns_to->offset, frame->dso, frame->offset) ==
		       CALL_IMPOSSIBLE;
}

static enum stack_status step_framed(struct trace *trace, struct trace_frame *frame)
{
	struct cursor *cursor = &trace->cursor;
	uint64_t fp, word;

	if (cursor->fp_unknown || cursor->fp % WORD || cursor->fp - cursor->sp > FRAME_SIZE_MAX)
		return STACK_NO_UNWIND_INFO;
	frame->cfa = cursor->fp + FRAME_RECORD_SIZE;
	if (!stack_read(trace->stack, cursor->fp, &fp) ||
	    !stack_read(trace->stack, cursor->fp + WORD, &word))
		return STACK_COPY_ENDED;

	const struct cached_rule *cached = return_rule(trace, word);

	if (!cached || belongs_to_outer_frame(cached, frame))
		return STACK_NO_UNWIND_INFO;
	cursor_return(cursor, word, frame->cfa, fp);
	return STEPPED;
}

enum stack_status frame_pointer_step(struct trace *trace, struct trace_frame *frame)
{
	struct cursor *cursor = &trace->cursor;

	if (cursor->is_return || !step_frameless(trace, frame)) {
		enum stack_status status = step_framed(trace, frame);

		if (status != STEPPED)
			return status;
	}
	cursor->by_guess = true;
	cursor->sp_is_floor = ARCH_HAS_LINK_REGISTER; /* the frame record may be anywhere */
	return STEPPED;
}

/* Returns the evidence that `word` is the frame's return address. */
static enum call_evidence evidence_for(struct trace *trace, uint64_t word,
				       const struct trace_frame *frame)
{
	const struct cached_rule *cached = return_rule(trace, word);

	return cached ? call_reaches(cached->dso, cached->offset, frame->dso, frame->offset)
		      : CALL_IMPOSSIBLE;
}

/* The distance from the stack pointer to the frame pointer, if alloca has not been called. */
static uint64_t fixed_frame_size(const struct trace_frame *frame, const struct rule *rule)
{
	struct code entry = code_at_offset(frame->dso, frame->offset - frame->into_function);
	int32_t lowest = rule->fp_offset, offset;

	for (unsigned number = 0; number < ARCH_REG_COUNT; number++)
		if ((ARCH_CALLEE_SAVED >> number & 1) &&
		    rule_find_register(frame->dso, frame->offset, number, &offset) ==
			    SAVED_ON_STACK)
			lowest = MIN(lowest, offset);
	return (uint64_t)rule->fp_offset - (uint64_t)lowest + arch_locals_size(&entry);
}

/*
 * The prologue shows the frame's minimum size. If the frame record is exactly there, any call that
 * can reach this function confirms it. Otherwise it is further up, past space taken by alloca or
 * alignment. That space has stale return addresses, so there only a direct call counts.
 */
bool frame_pointer_recover(struct trace *trace, const struct rule *rule,
			   const struct trace_frame *frame)
{
	struct cursor *cursor = &trace->cursor;

	if (rule->form != RULE_FP || !frame->into_function)
		return false;

	uint64_t least = cursor->sp + fixed_frame_size(frame, rule), word;
	uint64_t to_return = (uint64_t)rule->cfa_offset + (uint64_t)rule->return_offset;

	for (uint64_t extra = 0; extra < ALLOCA_SEARCH_MAX; extra += WORD) {
		if (!stack_read(trace->stack, least + extra + to_return, &word))
			break;

		if (evidence_for(trace, word, frame) >= (extra ? CALL_CERTAIN : CALL_POSSIBLE)) {
			cursor->fp = least + extra;
			cursor->fp_unknown = false;
			return true;
		}
	}
	return false;
}

/*
 * OpenSSL's hash functions move the stack pointer as they run, and their rules refer to a word
 * below it, outside the copy. The frame has a second copy of that word, which points a little
 * further up, at the return address of a call to this function.
 */
bool saved_sp_recover(struct trace *trace, const struct trace_frame *frame, uint64_t *entry_sp)
{
	uint64_t sp = trace->cursor.sp, word;

	for (uint64_t slot = sp; slot - sp < SAVED_SP_SEARCH_MAX; slot += WORD) {
		if (!stack_read(trace->stack, slot, entry_sp))
			break;
		if (*entry_sp - slot > SAVED_SP_SEARCH_MAX ||
		    !stack_read(trace->stack, *entry_sp, &word))
			continue;
		if (evidence_for(trace, word, frame) >= CALL_POSSIBLE)
			return true;
	}
	return false;
}
