#include "unwind/walk/inferred_step.h"

#include "unwind/rules/call_check.h"
#include "unwind/walk/frame_registers.h"

#define WORD sizeof(uint64_t)
#define FRAME_SIZE_MAX (8 * MIB)
#define HOSTED_FRAME_MAX (2 * KIB)

static enum stack_status read_place(struct trace *trace, struct place place, uint64_t cfa,
				    uint64_t *value)
{
	const struct cursor *cursor = &trace->cursor;

	if (place.base == BASE_CFA)
		*value = cfa;
	else if (place.base == BASE_UNKNOWN || !register_at_cursor(trace, place.base, value))
		return NOT_STEPPED;
	*value += (uint64_t)place.offset;
	if (!place.is_in_memory)
		return STEPPED;
	if (*value - cursor->sp > FRAME_SIZE_MAX)
		return NOT_STEPPED;
	return stack_read(trace->stack, *value, value) ? STEPPED : STACK_COPY_ENDED;
}

/* Finds the caller that a candidate leads to. */
static enum stack_status follow(struct trace *trace, const struct inferred_frame *candidate,
				struct cursor *caller)
{
	uint64_t cfa, address, fp = 0;
	enum stack_status status = read_place(trace, candidate->cfa, 0, &cfa);

	if (status != STEPPED)
		return status;
	cfa += (uint64_t)candidate->cfa_addend;
	if (cfa - trace->cursor.sp > FRAME_SIZE_MAX || cfa % WORD)
		return NOT_STEPPED;
	*caller = (struct cursor){.sp = cfa};
	status = read_place(trace, candidate->return_address, cfa, &address);
	if (status != STEPPED)
		return status;

	/* A caller has no frame only if it keeps its return address in a register. */
	if (cfa == trace->cursor.sp && trace->cursor.is_return &&
	    (candidate->confidence != FRAME_CERTAIN || address == trace->cursor.pc))
		return NOT_STEPPED;
	status = read_place(trace, candidate->saved[saved_register_index(ARCH_FP)], cfa, &fp);
	cursor_return(caller, address, cfa, fp);
	caller->fp_unknown = status != STEPPED;
	caller->by_guess = candidate->confidence != FRAME_CERTAIN;
	return STEPPED;
}

static struct frame_site site_of_return(const struct trace *trace, const struct cached_rule *cached,
					uint64_t address)
{
	return (struct frame_site){cached->dso, cached->offset, address,
				   true,	trace->map,	trace->time};
}

static bool is_confirmed(struct trace *trace, const struct frame_site *site,
			 const struct inferred_frame *candidate, const struct cursor *caller)
{
	const struct cached_rule *cached = trace_rule(trace, caller->pc, true);

	if (!cached)
		return false;

	/* No call comes before these. */
	if (cached->rule.form == RULE_SIGNAL || cached->rule.form == RULE_FIBER_END)
		return candidate->confidence > FRAME_GUESSED;
	if (!cached->rule.after_call)
		return false;

	struct frame_site returns_to = site_of_return(trace, cached, caller->pc);

	/* Only a private helper is called with the stack misaligned. */
	bool needs_proof =
		candidate->confidence == FRAME_GUESSED ||
		(candidate->confidence == FRAME_LIKELY && caller->sp % STACK_POINTER_ALIGNMENT);

	return inferred_verdict(&returns_to, site, candidate) >=
	       (needs_proof ? REACH_FOUND : REACH_PERHAPS);
}

/*
 * Start-up code clears both the frame pointer and the return address. Zeros are common, and no call
 * confirms these, so the frame must not rest on an assumption.
 */
static bool is_root(const struct inferred_frame *candidate, const struct cursor *caller)
{
	return !caller->pc && !caller->fp && !caller->fp_unknown && !candidate->assumes_return &&
	       caller->sp % STACK_POINTER_ALIGNMENT == 0 &&
	       candidate->confidence >= (ARCH_HAS_LINK_REGISTER ? FRAME_LIKELY : FRAME_CERTAIN);
}

static enum stack_status try_candidates(struct trace *trace, struct trace_frame *frame,
					const struct frame_site *site, struct inferred_rule *rule)
{
	rule->used = -1;
	for (int i = 0; i < rule->count; i++) {
		const struct inferred_frame *candidate = &rule->frames[i];
		struct cursor caller = {0};
		enum stack_status status = follow(trace, candidate, &caller);

		if (status == STACK_COPY_ENDED && candidate->confidence > FRAME_GUESSED) {
			frame->cfa = caller.sp;
			return status;
		}
		if (status != STEPPED)
			continue;
		if (is_root(candidate, &caller))
			status = STACK_WHOLE;
		else if (!is_confirmed(trace, site, candidate, &caller))
			continue;
		rule->used = (int8_t)i;
		frame->cfa = caller.sp;
		trace->cursor = caller;
		return status;
	}
	return NOT_STEPPED;
}

/*
 * An interpreter may jump to generated code, which enlarges the interpreter's frame and later jumps
 * back. LuaJIT's traces do, and how much they took is not in their exits. The frame ends at the
 * first call above the interpreter's own part that can have entered it.
 */
static enum stack_status step_hosted(struct trace *trace, struct trace_frame *frame,
				     uint64_t host_address)
{
	const struct cached_rule *found = trace_rule(trace, host_address, false);
	struct cursor *cursor = &trace->cursor;
	struct extent bounds;
	uint64_t address, word, fp = cursor->fp;

	if (!found || found->is_jit || cursor->sp_is_floor ||
	    !dso_offset_to_address(found->dso, found->offset, &address) ||
	    !function_around(found->dso, address, &bounds))
		return NOT_STEPPED;

	struct dso *host = found->dso;
	uint64_t host_start = host_address - (address - bounds.start);
	uint64_t offset = found->offset;
	struct rule rule = rule_find_described(host, bounds.start);

	if (rule.form != RULE_SP || rule.cfa_offset <= RETURN_ADDRESS_SIZE)
		return NOT_STEPPED;
	for (uint64_t cfa =
		     ALIGN_UP(cursor->sp + (uint64_t)rule.cfa_offset, STACK_POINTER_ALIGNMENT);
	     cfa - cursor->sp < HOSTED_FRAME_MAX; cfa += STACK_POINTER_ALIGNMENT) {
		if (!stack_read(trace->stack, cfa + (uint64_t)rule.return_offset, &word))
			return STACK_COPY_ENDED;
		word = arch_strip_return_address(word);
		found = trace_rule(trace, word, true);
		if (!found || found->is_jit || !found->rule.after_call ||
		    word - host_start < bounds.end - bounds.start ||
		    call_reaches(found->dso, found->offset, host, offset) == CALL_IMPOSSIBLE)
			continue;

		bool has_fp = rule.fp_offset &&
			      stack_read(trace->stack, cfa + (uint64_t)rule.fp_offset, &fp);

		frame->cfa = cfa;
		cursor_return(cursor, word, cfa, fp);
		cursor->fp_unknown = !has_fp;
		cursor->by_guess = true;
		return STEPPED;
	}
	return NOT_STEPPED;
}

/* The child of a clone has no frame until it makes its first call. */
static bool is_new_thread(struct trace *trace, const struct trace_frame *frame)
{
	uint64_t result;

	if (frame->is_return || !register_at_cursor(trace, ARCH_RESULT, &result) || result)
		return false;

	struct code code = code_at_offset(frame->dso, frame->offset);

	return code.at && arch_is_thread_start(&code);
}

/* A library's entry point may be any of its functions, unless it is the dynamic linker. */
static bool may_start_process(const struct trace *trace, const struct trace_frame *frame)
{
	return frame->form == RULE_ENTRY &&
	       (!dso_is_library(frame->dso) || (!trace->cursor.fp && !trace->cursor.fp_unknown));
}

enum stack_status inferred_step(struct trace *trace, struct trace_frame *frame)
{
	struct frame_site site = site_of_frame(trace, frame);

	if (trace->stepper && dso_identity(frame->dso)->kind == DSO_JIT)
		return NOT_STEPPED;

	struct inferred_rule *rule = inferred_rule_find(&site, false);
	enum stack_status status = try_candidates(trace, frame, &site, rule);

	/* Nothing marks the end of the entry's code, but a function after it has a caller. */
	if (status != STEPPED && may_start_process(trace, frame)) {
		frame->cfa = 0;
		return STACK_WHOLE;
	}
	if (status == NOT_STEPPED && rule->left_to)
		status = step_hosted(trace, frame, rule->left_to);
	if (status == NOT_STEPPED && !rule->is_final) {
		rule = inferred_rule_find(&site, true);
		status = try_candidates(trace, frame, &site, rule);
	}
	if (status != NOT_STEPPED)
		return status;
	if (is_new_thread(trace, frame))
		return STACK_WHOLE;

	/* Where the code shows that it keeps no frame pointer, following one would skip callers. */
	return rule->count && rule->frames->confidence == FRAME_CERTAIN &&
			       rule->frames->saved[saved_register_index(ARCH_FP)].base == ARCH_FP
		       ? STACK_NO_UNWIND_INFO
		       : NOT_STEPPED;
}
