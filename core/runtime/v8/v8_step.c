/*
 * A frame has its closure, but the collector may move that at any moment, and its old place may
 * then hold another. So optimised code is named by its own data, and other code by its bytecode: a
 * closure, or anything else that leads to a function, counts only if that has the frame's bytecode.
 */
#include "core/runtime/v8/v8_step.h"

#include "core/runtime/v8/v8_scopes.h"

/* A frame's slots, in bytes below its frame pointer. */
#define TYPE_SLOT 8 /* twice the frame's type, or else the context of a JavaScript frame */
#define CLOSURE_SLOT 16
#define BYTECODE_SLOT 32
#define BYTECODE_OFFSET_SLOT 40

#define EXIT_FRAME_TARGET 24 /* above the frame pointer, where a builtin calls C++ */
#define FEEDBACK_SHARED 24

#define FRAME_SIZE_MAX (8 * MIB)
#define PUSHED_WORDS_MAX 20 /* a builtin with no frame may save all registers */

/* 0 for a slot that has not been pushed yet. */
static uint64_t slot_of(struct trace *trace, uint64_t below)
{
	uint64_t word, address = trace->cursor.fp - below;

	return address >= trace->cursor.sp && stack_read(trace->stack, address, &word) ? word : 0;
}

static uint64_t shared_of(struct v8_process *process, uint64_t closure)
{
	return v8_is_object(closure)
		       ? v8_field(process, closure, process->layout.at.function_shared)
		       : 0;
}

static struct v8_function *if_runs(struct v8_process *process, uint64_t shared, uint64_t bytecode)
{
	struct v8_function *function = v8_is_object(shared) ? v8_function(process, shared) : NULL;

	return function && function->script && function->bytecode == bytecode ? function : NULL;
}

/* What the frame's closure led to at the sample; 0 if it was not read then. */
static uint64_t shared_at_sample(const struct reading *reading, uint64_t bytecode)
{
	for (uint32_t i = 0; reading && i < reading->frame_count; i++) {
		const struct reading_frame *frame = &reading_frames(reading)[i];

		if (frame->kind == FRAME_CLOSURE && frame->instruction == (uint32_t)bytecode)
			return frame->value;
	}
	return 0;
}

static struct v8_function *find_unoptimized(struct v8_process *process, struct trace *trace,
					    uint64_t bytecode)
{
	struct v8_function *known = map_get_pointer(&process->bytecodes, bytecode);
	struct v8_function *function = known ? if_runs(process, known->shared, bytecode) : NULL;

	if (likely(function)) {
		function->last_run = trace->time;
		return function;
	}

	/* It has been moved or dropped since the sample, and no other has taken its place. */
	if (v8_type(process, bytecode) != process->layout.is.bytecode_type)
		return known && v8_is_recent(process, known->last_run) ? known : NULL;

	uint64_t feedback = slot_of(trace, process->layout.at.frame_feedback);

	function =
		if_runs(process,
			shared_at_sample(trace->regs ? process->stepped.reading : NULL, bytecode),
			bytecode)
			?: if_runs(process, shared_of(process, slot_of(trace, CLOSURE_SLOT)),
				   bytecode);
	if (!function && v8_is_object(feedback))
		function = if_runs(process, v8_field(process, feedback, FEEDBACK_SHARED), bytecode);
	if (!function)
		return NULL;
	function->last_run = trace->time;
	map_put_pointer(&process->bytecodes, bytecode, function);
	return function;
}

static const struct script_scope *baseline_scope(struct v8_process *process, struct trace *trace,
						 struct v8_site *site)
{
	uint64_t bytecode = slot_of(trace, BYTECODE_SLOT);
	struct v8_function *function =
		v8_is_object(bytecode) ? find_unoptimized(process, trace, bytecode) : NULL;

	return function ? v8_baseline_scope(process, site, function) : NULL;
}

static const struct script_scope *interpreted_scope(struct v8_process *process, struct trace *trace,
						    uint64_t bytecode)
{
	struct v8_function *function = find_unoptimized(process, trace, bytecode);
	uint64_t slot = slot_of(trace, BYTECODE_OFFSET_SLOT);

	/* It counts from the tagged pointer. A baseline frame has other things in that slot. */
	int64_t offset =
		(int64_t)v8_small_integer(slot) + V8_HEAP_TAG - process->layout.at.bytecode_data;

	if (!function)
		return process->stepped.unknown;
	return v8_bytecode_scope(process, function,
				 v8_is_object(slot) ? -1 : (int32_t)MAX(offset, 0), NULL);
}

/* Those of builtins that have names are long-lived. */
static const struct script_scope *builtin_scope(struct v8_process *process, uint64_t closure)
{
	const struct v8_function *function = v8_function(process, shared_of(process, closure));

	return function && function->name && !function->script
		       ? v8_scope_at(process, function, -1, NULL)
		       : NULL;
}

/* The interpreter's frames are among these. */
static const struct script_scope *scope_in_builtin(struct v8_process *process, struct trace *trace)
{
	uint64_t type = slot_of(trace, TYPE_SLOT), bytecode = slot_of(trace, BYTECODE_SLOT), target;

	if (type == 2 * (uint64_t)process->layout.is.builtin_exit_frame)
		return stack_read(trace->stack, trace->cursor.fp + EXIT_FRAME_TARGET, &target)
			       ? builtin_scope(process, target)
			       : NULL;
	if (!v8_is_object(type))
		return NULL;

	/* Every function's builtin has its count of arguments between these two slots. */
	if (v8_is_object(bytecode) &&
	    (map_get(&process->bytecodes, bytecode) ||
	     v8_type(process, bytecode) == process->layout.is.bytecode_type))
		return interpreted_scope(process, trace, bytecode);

	uint64_t shared = shared_of(process, slot_of(trace, CLOSURE_SLOT));
	const struct v8_function *function =
		v8_is_object(shared) ? v8_function(process, shared) : NULL;

	if (function && !function->script)
		return function->name ? v8_scope_at(process, function, -1, NULL) : NULL;

	/* This may be an interpreted frame whose bytecode has moved. */
	return v8_is_object(bytecode) &&
			       slot_of(trace, BYTECODE_OFFSET_SLOT) % (UINT64_C(1) << 32) == 0 &&
			       slot_of(trace, BYTECODE_OFFSET_SLOT)
		       ? process->stepped.unknown
		       : NULL;
}

static const struct script_scope *scope_of(struct v8_process *process, struct trace *trace,
					   struct v8_site *site, bool is_generated, bool has_frame)
{
	const struct script_scope *unknown = process->stepped.unknown;

	switch (site->code ? site->code->kind : V8_BUILTIN) {
	case V8_MAGLEV:
	case V8_TURBOFAN:
		return v8_optimized_scope(process, site) ?: unknown;
	case V8_BASELINE:
		return v8_is_baseline_prologue(site) || !has_frame ? NULL : baseline_scope(process, trace, site) ?: unknown;
	case V8_REGEXP:
		return scope_table_mark(&process->stepped.scopes, REGEXP_NAME);
	case V8_BUILTIN:
		break;
	}

	const struct script_scope *scope = has_frame ? scope_in_builtin(process, trace) : NULL;

	/* Its code has been moved or freed. */
	if (is_generated && !site->code && !(scope && scope->line))
		return unknown;
	return scope;
}

static bool is_v8_code(const struct v8_process *process, const struct cached_rule *cached)
{
	return cached &&
	       (cached->is_jit || (cached->dso == process->dso && cached->rule.form == RULE_NONE &&
				   cached->rule.after_call));
}

static bool is_return_address(struct v8_process *process, struct trace *trace, uint64_t word)
{
	const struct cached_rule *cached = trace_rule(trace, word, true);
	uint8_t bytes[8];
	uint64_t target;

	if (!is_v8_code(process, cached) || !cached->is_jit)
		return is_v8_code(process, cached);

	const struct v8_site *known = map_get_pointer(&process->sites, word);

	/* A register or the stack may also have a pointer to the start of some code. */
	return (known && known->scope) ||
	       (target_read(&process->stepped.memory, word - sizeof(bytes), bytes, sizeof(bytes)) &&
		arch_follows_call(&(struct code){bytes + sizeof(bytes), sizeof(bytes), 0, word},
				  &target));
}

static bool is_native_return(struct trace *trace, uint64_t word)
{
	const struct cached_rule *cached = trace_rule(trace, word, true);

	return cached && !cached->is_jit && cached->rule.after_call;
}

/* 0 if it finds none. While a builtin moves arguments, it keeps the address in a register. */
static uint64_t find_return_address(struct v8_process *process, struct trace *trace,
				    struct v8_frame shape, uint64_t *slot)
{
	const struct cursor *cursor = &trace->cursor;
	uint64_t word;

	*slot = cursor->sp + (uint64_t)MAX(shape.pushed, 0);
	if (stack_read(trace->stack, *slot, &word) &&
	    (is_return_address(process, trace, word) ||
	     (shape.state == V8_FRAME_ABSENT && is_native_return(trace, word))))
		return word;
	if (shape.state == V8_FRAME_UNKNOWN)
		return 0;
	*slot = 0;
	for (unsigned number = 0; trace->count == 1 && number < ARCH_PC; number++)
		if (regs_has(trace->regs, number) &&
		    is_return_address(process, trace, trace->regs->value[number]))
			return trace->regs->value[number];
	for (*slot = cursor->sp; *slot < MIN(cursor->sp + 8 * PUSHED_WORDS_MAX, cursor->fp);
	     *slot += 8)
		if (stack_read(trace->stack, *slot, &word) &&
		    is_return_address(process, trace, word))
			return word;
	return 0;
}

static bool step_frameless(struct v8_process *process, struct trace *trace, struct v8_site *site,
			   struct trace_frame *frame)
{
	struct cursor *cursor = &trace->cursor;
	uint64_t slot, pc = find_return_address(process, trace, site->frame, &slot);

	if (!pc)
		return false;
	frame->scope = scope_of(process, trace, site, false, false);
	frame->cfa = slot ? slot + 8 : cursor->sp;
	cursor_return(cursor, pc, frame->cfa, cursor->fp);
	return true;
}

/* Only a perf map has the names of these functions. */
static const struct script_scope *wasm_scope(struct v8_process *process,
					     const struct trace_frame *frame)
{
	return scope_table_mark(&process->stepped.scopes,
				dso_jit_name(frame->dso, frame->pc - frame->is_return)
					?: WASM_NAME);
}

static enum stack_status step_framed(struct v8_process *process, struct trace *trace,
				     struct v8_site *site, struct trace_frame *frame)
{
	struct cursor *cursor = &trace->cursor;
	uint64_t fp, pc;

	if (cursor->fp % 8 || cursor->fp - cursor->sp > FRAME_SIZE_MAX)
		return STACK_NO_UNWIND_INFO;
	if (cursor->fp > cursor->sp && !stack_read(trace->stack, cursor->fp - TYPE_SLOT, &fp)) {
		frame->scope = process->stepped.unknown;
		return STACK_COPY_ENDED;
	}
	frame->scope = site ? scope_of(process, trace, site, is_generated_code(frame->dso), true)
			    : wasm_scope(process, frame);
	frame->cfa = cursor->fp + FRAME_RECORD_SIZE;
	if (!stack_read(trace->stack, cursor->fp, &fp) ||
	    !stack_read(trace->stack, cursor->fp + 8, &pc))
		return STACK_COPY_ENDED;
	if (!trace_rule(trace, pc, true))
		return STACK_NO_UNWIND_INFO;
	cursor_return(cursor, pc, frame->cfa, fp);
	return STEPPED;
}

enum stack_status v8_step(struct v8_process *process, struct trace *trace,
			  struct trace_frame *frame)
{
	struct cursor *cursor = &trace->cursor;
	bool is_generated = is_generated_code(frame->dso);

	if ((!is_generated && frame->dso != process->dso) || cursor->fp_unknown)
		return NOT_STEPPED;

	/* Its code is outside the heap, so a search for an object would be slow and fail. */
	bool is_wasm = is_generated &&
		       slot_of(trace, TYPE_SLOT) == 2 * (uint64_t)process->layout.is.wasm_frame;
	struct v8_site *site =
		is_wasm ? NULL : v8_site(process, cursor->pc, cursor->is_return, is_generated);
	enum stack_status status = STEPPED;

	if (process->stepped.memory.is_denied)
		return NOT_STEPPED;
	if (!site || site->frame.state == V8_FRAME_BUILT)
		status = step_framed(process, trace, site, frame);
	else if (!step_frameless(process, trace, site, frame))
		status = site->frame.state == V8_FRAME_UNKNOWN
				 ? step_framed(process, trace, site, frame)
				 : STACK_NO_UNWIND_INFO;

	/* V8 fakes calls, as when it resumes a function in the interpreter. */
	cursor->by_guess |= status == STEPPED;
	return status;
}
