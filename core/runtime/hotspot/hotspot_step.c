/*
 * A compiled method that is in a call has a frame of a known size. The innermost frame and stubs
 * are the trouble: there each way to the caller is a guess, and is taken only if it leads to a
 * place that Java code can return to.
 */
#include "core/runtime/hotspot/hotspot_step.h"

#include "core/runtime/hotspot/hotspot_interpreter.h"
#include "core/runtime/hotspot/hotspot_scopes.h"

#define PUSHED_WORDS_MAX 4 /* by an intrinsic in the middle of a method */
#define SAVED_REGISTERS_MAX 12
#define STUB_WORDS_MAX 160 /* a stub may save all registers */
#define CARRIER_SEARCH_WORDS 64
#define CONTINUATION_RUN "jdk.internal.vm.Continuation.run"

/* The caller of a frame that ends at `cfa`, and has rbp saved or else unchanged. */
static bool read_caller(struct trace *trace, uint64_t cfa, bool saved_fp,
			struct java_caller *caller)
{
	*caller = (struct java_caller){.sp = cfa, .fp = trace->cursor.fp, .slot = cfa - 8};
	return (!saved_fp || stack_read(trace->stack, cfa - FRAME_RECORD_SIZE, &caller->fp)) &&
	       stack_read(trace->stack, caller->slot, &caller->pc);
}

static bool is_deoptimized(const struct code_blob *blob, uint64_t pc)
{
	return pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1];
}

static bool is_call_stub(struct hotspot_process *process, uint64_t pc)
{
	if (unlikely(!process->call_stub_return))
		process->call_stub_return =
			target_word(&process->stepped.memory, process->at.call_stub_return);
	return pc == process->call_stub_return;
}

/* A virtual thread's outer frames stay in the heap, and a stub stands in for the first of them. */
static bool is_return_barrier(const struct hotspot_site *site)
{
	return site->blob->kind == BLOB_CONTINUATION && !site->follows_call;
}

/* Whether a Java method can return there. */
static bool is_java_call(struct hotspot_process *process, struct trace *trace,
			 const struct java_caller *caller)
{
	const struct hotspot_site *site = hotspot_site(process, caller->pc, true);

	if (!site || caller->sp < trace->cursor.sp)
		return false;
	switch (site->blob->kind) {
	case BLOB_METHOD:
		return site->has_debug_info || is_deoptimized(site->blob, caller->pc);
	case BLOB_NATIVE_METHOD:
	case BLOB_UPCALL:
		return site->follows_call;
	case BLOB_INTERPRETER:
		return hotspot_may_be_interpreted_frame(process, trace, caller->sp, caller->fp);
	default:
		return is_call_stub(process, caller->pc) || is_return_barrier(site);
	}
}

static bool try_java_call(struct hotspot_process *process, struct trace *trace, uint64_t cfa,
			  bool saved_fp, struct java_caller *caller)
{
	return read_caller(trace, cfa, saved_fp, caller) && is_java_call(process, trace, caller);
}

/* A call to a stub may have no debug information, but it names the stub. */
static bool try_stub_call(struct hotspot_process *process, struct trace *trace,
			  const struct code_blob *stub, uint64_t cfa, bool saved_fp,
			  struct java_caller *caller)
{
	const struct hotspot_site *site = read_caller(trace, cfa, saved_fp, caller)
						  ? hotspot_site(process, caller->pc, true)
						  : NULL;

	return site && site->callee >= stub->code && site->callee < stub->code_end;
}

static bool has_frame_record(const struct cursor *cursor, uint64_t reach)
{
	return !cursor->fp_unknown && cursor->fp % 8 == 0 && cursor->fp - cursor->sp <= reach;
}

static bool find_leaf_caller(struct hotspot_process *process, struct trace *trace,
			     const struct hotspot_site *site, struct java_caller *caller)
{
	uint64_t sp = trace->cursor.sp, cfa = sp + site->blob->frame_size;

	switch (site->state) {
	case FRAME_NOT_BEGUN:
	case FRAME_ENDED:
	case FRAME_OF_CALL_STUB:
		return try_java_call(process, trace, sp + 8, false, caller);
	case FRAME_BEGUN:
	case FRAME_ENDING:
		return try_java_call(process, trace, sp + FRAME_RECORD_SIZE, true, caller);
	case FRAME_RESERVED:
		return try_java_call(process, trace, cfa, false, caller);
	case FRAME_BUILT:
		break;
	}
	if (site->blob->frame_size < FRAME_RECORD_SIZE)
		return try_java_call(process, trace, sp + 8, false, caller);
	for (uint64_t pushed = 0; pushed <= PUSHED_WORDS_MAX; pushed++)
		if (try_java_call(process, trace, cfa + 8 * pushed, true, caller))
			return true;
	return false;
}

/* Why a guess failed: the frame may go on beyond the copy. */
static enum stack_status no_caller(const struct trace *trace, uint64_t frame_size)
{
	return stack_holds(trace->stack, trace->cursor.sp + frame_size) ? STACK_NO_UNWIND_INFO
									: STACK_COPY_ENDED;
}

static enum stack_status leave_leaf_method(struct hotspot_process *process, struct trace *trace,
					   struct hotspot_site *site, struct trace_frame *frame,
					   struct java_caller *caller)
{
	if (site->state != FRAME_OF_CALL_STUB)
		frame->scope = hotspot_site_scope(process, site);
	if (site->blob->kind == BLOB_METHOD && !process->has_exact_scopes &&
	    !process->reported_inlining) {
		notice_info(process->stepped.notices, "java-inlining-approximate");
		process->reported_inlining = true;
	}
	return find_leaf_caller(process, trace, site, caller)
		       ? STEPPED
		       : no_caller(trace, site->blob->frame_size);
}

static enum stack_status leave_method(struct hotspot_process *process, struct trace *trace,
				      struct hotspot_site *site, struct trace_frame *frame,
				      struct java_caller *caller)
{
	const struct cursor *cursor = &trace->cursor;
	const struct code_blob *blob = site->blob;
	uint64_t pc, cfa = cursor->sp + blob->frame_size;

	if (is_deoptimized(blob, cursor->pc)) {
		frame->scope = process->stepped.unknown;
		if (!stack_read(trace->stack, cursor->sp + blob->original_pc, &pc))
			return STACK_COPY_ENDED;
		site = hotspot_site(process, pc, true);
	}

	/* Only a call to a stub or to C may lack debug information. */
	bool calls_java = trace->count > 1 && frame[-1].scope && frame[-1].scope->function->path;

	if (!site || site->blob != blob || blob->frame_size < FRAME_RECORD_SIZE ||
	    !(site->has_debug_info ||
	      (site->follows_call && (!calls_java || blob->kind != BLOB_METHOD)))) {
		trace->count -= trace->count > 1;
		return STACK_BAD_FRAME;
	}
	frame->scope = hotspot_site_scope(process, site);

	/* A JNI call's wrapper keeps rbp, and moves the stack pointer for its own slow paths. */
	if (blob->kind == BLOB_NATIVE_METHOD && !calls_java &&
	    has_frame_record(cursor, blob->frame_size + 8 * STUB_WORDS_MAX))
		cfa = cursor->fp + FRAME_RECORD_SIZE;
	frame->cfa = cfa;
	if (site->has_debug_info || blob->kind != BLOB_METHOD)
		return read_caller(trace, cfa, true, caller) ? STEPPED : STACK_COPY_ENDED;

	/* The collector's barriers save registers on the stack around their calls. */
	for (uint64_t pushed = 0; pushed <= STUB_WORDS_MAX; pushed++)
		if (try_java_call(process, trace, cfa + 8 * pushed, true, caller))
			return STEPPED;
	return no_caller(trace, blob->frame_size);
}

/* The carrier's frames go on from Continuation.run, a little further up. */
static bool find_carrier(struct hotspot_process *process, struct trace *trace,
			 struct java_caller *caller)
{
	for (uint64_t words = 2; words < CARRIER_SEARCH_WORDS; words++) {
		if (!try_java_call(process, trace, trace->cursor.sp + 8 * words, true, caller))
			continue;

		struct hotspot_site *site = hotspot_site(process, caller->pc, true);

		if (!site)
			break;
		if (site->blob->kind == BLOB_INTERPRETER ||
		    (site->blob->kind == BLOB_METHOD &&
		     same_text(hotspot_site_scope(process, site)->function->name,
			       CONTINUATION_RUN)))
			return true;
	}
	return false;
}

/* The JVM's own code calls a few stubs, as to copy an array or to flush the instruction cache. */
static bool try_native_call(struct trace *trace, uint64_t cfa, bool saved_fp,
			    struct java_caller *caller)
{
	const struct cached_rule *cached = read_caller(trace, cfa, saved_fp, caller)
						   ? trace_rule(trace, caller->pc, true)
						   : NULL;

	return cached && !cached->is_jit && cached->rule.after_call;
}

static bool leave_framed_stub(struct hotspot_process *process, struct trace *trace,
			      const struct code_blob *stub, struct java_caller *caller)
{
	const struct cursor *cursor = &trace->cursor;
	uint64_t cfa = cursor->fp + FRAME_RECORD_SIZE;

	/* A method's entry barrier has one more word before its return address. */
	if (try_stub_call(process, trace, stub, cfa, true, caller) ||
	    (try_stub_call(process, trace, stub, cfa + 8, false, caller) &&
	     stack_read(trace->stack, cursor->fp, &caller->fp)))
		return true;

	/* Further up, it could be the frame of some outer function. */
	return cursor->fp == cursor->sp && try_native_call(trace, cfa, true, caller);
}

static bool find_stub_caller(struct hotspot_process *process, struct trace *trace,
			     const struct hotspot_site *site, struct java_caller *caller)
{
	const struct cursor *cursor = &trace->cursor;
	const struct code_blob *stub = site->blob;
	bool is_built = cursor->is_return || (site->state == FRAME_BUILT && stub->frame_complete &&
					      cursor->pc >= stub->frame_complete);

	/* These may be entered by a jump, so the call need not name them. */
	if (stub->frame_size && is_built &&
	    (try_java_call(process, trace, cursor->sp + stub->frame_size, true, caller) ||
	     try_stub_call(process, trace, stub, cursor->sp + stub->frame_size, true, caller)))
		return true;
	if (!cursor->is_return &&
	    (try_stub_call(process, trace, stub, cursor->sp + 8, false, caller) ||
	     try_native_call(trace, cursor->sp + 8, false, caller)))
		return true;
	if (has_frame_record(cursor, 8 * STUB_WORDS_MAX) &&
	    leave_framed_stub(process, trace, stub, caller))
		return true;

	/* It has pushed some registers, and has left rbp alone unless that was the first. */
	for (uint64_t words = 1; words <= SAVED_REGISTERS_MAX; words++)
		if (try_stub_call(process, trace, stub, cursor->sp + 8 * words, false, caller))
			return true;
	return false;
}

/* Whether a compiled caller's own frame ends where it should, if it starts at that stack pointer.
 */
static bool is_callers_sp(struct hotspot_process *process, struct trace *trace,
			  const struct java_caller *caller)
{
	struct java_caller outer;

	if (!is_java_call(process, trace, caller))
		return false;

	const struct hotspot_site *site = hotspot_site(process, caller->pc, true);

	return site &&
	       (site->blob->kind != BLOB_METHOD ||
		try_java_call(process, trace, caller->sp + site->blob->frame_size, true, &outer));
}

/* Until an adapter sets the register for its caller's stack pointer, that has an older one. */
static bool find_adapter_caller(struct hotspot_process *process, struct trace *trace,
				struct java_caller *caller)
{
	if (!hotspot_find_frameless_caller(process, trace, caller))
		return false;
	if (is_callers_sp(process, trace, caller))
		return true;
	caller->sp = trace->cursor.sp + (caller->slot ? 8 : 0);
	return is_callers_sp(process, trace, caller);
}

/* The stubs through which native code calls Java keep rbp. */
static enum stack_status leave_call_stub(struct trace *trace, struct trace_frame *frame,
					 struct java_caller *caller)
{
	if (!has_frame_record(&trace->cursor, 64 * KIB))
		return STACK_BAD_FRAME;
	frame->cfa = trace->cursor.fp + FRAME_RECORD_SIZE;
	return read_caller(trace, frame->cfa, true, caller) ? STEPPED : STACK_COPY_ENDED;
}

/* Whether the innermost frame is in the JVM's own such stub: it is short, and is then called from
 * C++. */
static bool is_in_call_stub(struct hotspot_process *process, struct trace *trace,
			    struct java_caller *caller)
{
	const struct cursor *cursor = &trace->cursor;

	return cursor->pc - process->call_stub_return + 256 < 512 &&
	       has_frame_record(cursor, 8 * STUB_WORDS_MAX) &&
	       read_caller(trace, cursor->fp + FRAME_RECORD_SIZE, true, caller) &&
	       !hotspot_in_code_cache(process, caller->pc);
}

static bool is_in_method(struct hotspot_process *process, uint64_t pc)
{
	const struct hotspot_site *site = hotspot_site(process, pc, true);

	return site && site->blob->kind == BLOB_METHOD;
}

static enum stack_status leave_stub(struct hotspot_process *process, struct trace *trace,
				    const struct hotspot_site *site, struct trace_frame *frame,
				    struct java_caller *caller)
{
	const struct cursor *cursor = &trace->cursor;
	const struct code_blob *stub = site->blob;
	bool found;

	if (is_call_stub(process, cursor->pc) || (stub->kind == BLOB_UPCALL && cursor->is_return))
		return leave_call_stub(trace, frame, caller);
	if (!cursor->is_return && is_in_call_stub(process, trace, caller))
		return STEPPED;
	frame->scope = stub->mark;
	if (cursor->is_return && is_return_barrier(site)) {
		frame->scope = scope_table_mark(&process->stepped.scopes, "[frames in the heap]");
		found = find_carrier(process, trace, caller);
	} else if (stub->kind == BLOB_FRAMELESS) {
		found = try_java_call(process, trace, cursor->sp + 8, false, caller) ||
			try_java_call(process, trace, cursor->sp + 16, false, caller);
	} else if (stub->kind == BLOB_ADAPTER) {
		found = find_adapter_caller(process, trace, caller);
	} else {
		found = find_stub_caller(process, trace, site, caller);
	}

	/* While it builds interpreted frames, their slots still hold what was there before. */
	if (found && stub->kind == BLOB_DEOPTIMIZER)
		found = is_in_method(process, caller->pc);
	return found ? STEPPED : no_caller(trace, stub->frame_size);
}

static enum stack_status find_caller(struct hotspot_process *process, struct trace *trace,
				     struct hotspot_site *site, struct trace_frame *frame,
				     struct java_caller *caller)
{
	enum stack_status status;

	switch (site->blob->kind) {
	case BLOB_METHOD:
	case BLOB_NATIVE_METHOD:
		return (trace->cursor.is_return ? leave_method : leave_leaf_method)(
			process, trace, site, frame, caller);
	case BLOB_INTERPRETER:
		status = hotspot_find_interpreted_caller(process, trace, frame, caller);

		/* A frame that is half built, or half removed, has no end yet. */
		return status == STEPPED && !frame->cfa && !is_java_call(process, trace, caller)
			       ? STACK_NO_UNWIND_INFO
			       : status;
	default:
		return leave_stub(process, trace, site, frame, caller);
	}
}

enum stack_status hotspot_step(struct hotspot_process *process, struct trace *trace,
			       struct trace_frame *frame)
{
	struct cursor *cursor = &trace->cursor;
	struct hotspot_site *site = hotspot_site(process, cursor->pc, cursor->is_return);
	struct java_caller caller = {0};

	if (!site) {
		if (!hotspot_in_code_cache(process, cursor->pc))
			return NOT_STEPPED;
		frame->scope = process->stepped.unknown;
		return STACK_NO_UNWIND_INFO;
	}

	enum stack_status status = find_caller(process, trace, site, frame, &caller);

	if (status != STEPPED)
		return status;
	if (caller.sp < cursor->sp + (cursor->is_return ? 8 : 0))
		return STACK_BAD_FRAME;
	frame->cfa = caller.slot ? caller.slot + 8 : caller.sp;
	frame->return_slot = caller.slot;
	cursor_return(cursor, caller.pc, caller.sp, caller.fp);
	return STEPPED;
}
