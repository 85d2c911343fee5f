#include "core/runtime/hotspot/hotspot_stubs.h"

#include "core/runtime/hotspot/hotspot_scopes.h"

#define SAVED_REGISTERS_MAX 12
#define CALL_STUB_REACH UINT64_C(256) /* on either side of its call */
#define CARRIER_SEARCH_WORDS 64
#define CONTINUATION_RUN "jdk.internal.vm.Continuation.run"

/* A call to a stub may have no debug information, but it names the stub. */
static bool try_stub_call(struct hotspot_process *process, struct trace *trace,
			  const struct code_blob *stub, uint64_t cfa, bool saved_fp,
			  struct java_caller *caller)
{
	const struct hotspot_site *site = java_read_caller(trace, cfa, saved_fp, caller)
						  ? hotspot_site(process, caller->pc, true)
						  : NULL;

	return site && site->callee >= stub->code && site->callee < stub->code_end;
}

/* The carrier's frames go on from Continuation.run, a little further up. */
static bool find_carrier(struct hotspot_process *process, struct trace *trace,
			 struct java_caller *caller)
{
	for (uint64_t words = 2; words < CARRIER_SEARCH_WORDS; words++) {
		if (!java_try_caller(process, trace, trace->cursor.sp + 8 * words, true, caller))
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
	const struct cached_rule *cached = java_read_caller(trace, cfa, saved_fp, caller)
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
	    (java_try_caller(process, trace, cursor->sp + stub->frame_size, true, caller) ||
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

/* Whether a compiled caller's own frame, if it starts there, ends at a return address. */
static bool is_callers_sp(struct hotspot_process *process, struct trace *trace,
			  const struct java_caller *caller)
{
	struct java_caller outer;

	if (!java_can_return(process, trace, caller))
		return false;

	const struct hotspot_site *site = hotspot_site(process, caller->pc, true);

	return site &&
	       (site->blob->kind != BLOB_METHOD ||
		java_try_caller(process, trace, caller->sp + site->blob->frame_size, true, &outer));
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
	return java_read_caller(trace, frame->cfa, true, caller) ? STEPPED : STACK_COPY_ENDED;
}

/* Whether the innermost frame is in the JVM's own such stub, which returns to C++. */
static bool is_in_call_stub(struct hotspot_process *process, struct trace *trace,
			    struct java_caller *caller)
{
	const struct cursor *cursor = &trace->cursor;

	return cursor->pc - (process->call_stub_return - CALL_STUB_REACH) < 2 * CALL_STUB_REACH &&
	       has_frame_record(cursor, 8 * STUB_WORDS_MAX) &&
	       java_read_caller(trace, cursor->fp + FRAME_RECORD_SIZE, true, caller) &&
	       !hotspot_in_code_cache(process, caller->pc);
}

static bool is_in_method(struct hotspot_process *process, uint64_t pc)
{
	const struct hotspot_site *site = hotspot_site(process, pc, true);

	return site && site->blob->kind == BLOB_METHOD;
}

enum stack_status hotspot_leave_stub(struct hotspot_process *process, struct trace *trace,
				     const struct hotspot_site *site, struct trace_frame *frame,
				     struct java_caller *caller)
{
	const struct cursor *cursor = &trace->cursor;
	const struct code_blob *stub = site->blob;
	bool found;

	if (java_is_call_stub(process, cursor->pc) ||
	    (stub->kind == BLOB_UPCALL && cursor->is_return))
		return leave_call_stub(trace, frame, caller);
	if (!cursor->is_return && is_in_call_stub(process, trace, caller))
		return STEPPED;
	frame->scope = stub->mark;
	if (cursor->is_return && is_return_barrier(site)) {
		frame->scope = scope_table_mark(&process->stepped.scopes, "[frames in the heap]");
		found = find_carrier(process, trace, caller);
	} else if (stub->kind == BLOB_FRAMELESS) {
		found = java_try_caller(process, trace, cursor->sp + 8, false, caller) ||
			java_try_caller(process, trace, cursor->sp + 16, false, caller);
	} else if (stub->kind == BLOB_ADAPTER) {
		found = find_adapter_caller(process, trace, caller);
	} else {
		found = find_stub_caller(process, trace, site, caller);
	}

	/* While it builds interpreted frames, their slots still hold what was there before. */
	if (found && stub->kind == BLOB_DEOPTIMIZER)
		found = is_in_method(process, caller->pc);
	return found ? STEPPED : java_no_caller(trace, stub->frame_size);
}
