/*
 * A compiled method that is in a call has a frame of a known size. The innermost frame and stubs
 * may not: there each way to the caller is a guess, and is taken only if it leads to a place that
 * Java code can return to.
 */
#include "core/runtime/hotspot/hotspot_step.h"

#include "core/runtime/hotspot/hotspot_scopes.h"
#include "core/runtime/hotspot/hotspot_stubs.h"

#define PUSHED_WORDS_MAX 4 /* by an intrinsic in the middle of a method */

static bool find_leaf_caller(struct hotspot_process *process, struct trace *trace,
			     const struct hotspot_site *site, struct java_caller *caller)
{
	uint64_t sp = trace->cursor.sp, cfa = sp + site->blob->frame_size;

	switch (site->state) {
	case FRAME_NOT_BEGUN:
	case FRAME_ENDED:
	case FRAME_OF_CALL_STUB:
		return java_try_caller(process, trace, sp + 8, false, caller);
	case FRAME_BEGUN:
	case FRAME_ENDING:
		return java_try_caller(process, trace, sp + FRAME_RECORD_SIZE, true, caller);
	case FRAME_RESERVED:
		return java_try_caller(process, trace, cfa, false, caller);
	case FRAME_BUILT:
		break;
	}
	if (site->blob->frame_size < FRAME_RECORD_SIZE)
		return java_try_caller(process, trace, sp + 8, false, caller);
	for (uint64_t pushed = 0; pushed <= PUSHED_WORDS_MAX; pushed++)
		if (java_try_caller(process, trace, cfa + 8 * pushed, true, caller))
			return true;
	return false;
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
		       : java_no_caller(trace, site->blob->frame_size);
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
		return java_read_caller(trace, cfa, true, caller) ? STEPPED : STACK_COPY_ENDED;

	/* The collector's barriers save registers on the stack around their calls. */
	for (uint64_t pushed = 0; pushed <= STUB_WORDS_MAX; pushed++)
		if (java_try_caller(process, trace, cfa + 8 * pushed, true, caller))
			return STEPPED;
	return java_no_caller(trace, blob->frame_size);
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
		return status == STEPPED && !frame->cfa && !java_can_return(process, trace, caller)
			       ? STACK_NO_UNWIND_INFO
			       : status;
	default:
		return hotspot_leave_stub(process, trace, site, frame, caller);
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
	cursor_return(cursor, caller.pc, caller.sp, caller.fp);
	return STEPPED;
}
