/* Guesses at a frame's caller, and whether Java code can return there. */
#pragma once

#include "core/runtime/hotspot/hotspot_interpreter.h"

#define STUB_WORDS_MAX 160 /* a stub may save all registers */

/* The caller of a frame that ends at `cfa`, and has rbp saved or else unchanged. */
static inline bool java_read_caller(struct trace *trace, uint64_t cfa, bool saved_fp,
				    struct java_caller *caller)
{
	*caller = (struct java_caller){.sp = cfa, .fp = trace->cursor.fp, .slot = cfa - 8};
	return (!saved_fp || stack_read(trace->stack, cfa - FRAME_RECORD_SIZE, &caller->fp)) &&
	       stack_read(trace->stack, caller->slot, &caller->pc);
}

static inline bool is_deoptimized(const struct code_blob *blob, uint64_t pc)
{
	return pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1];
}

/* A virtual thread's outer frames stay in the heap, and a stub stands in for the first of them. */
static inline bool is_return_barrier(const struct hotspot_site *site)
{
	return site->blob->kind == BLOB_CONTINUATION && !site->follows_call;
}

static inline bool has_frame_record(const struct cursor *cursor, uint64_t reach)
{
	return !cursor->fp_unknown && cursor->fp % 8 == 0 && cursor->fp - cursor->sp <= reach;
}

/* Why a guess failed: the frame may go on beyond the copy. */
static inline enum stack_status java_no_caller(const struct trace *trace, uint64_t frame_size)
{
	return stack_holds(trace->stack, trace->cursor.sp + frame_size) ? STACK_NO_UNWIND_INFO
									: STACK_COPY_ENDED;
}

/* Whether that is where a Java method returns to, when the JVM's own code has called it. */
bool java_is_call_stub(struct hotspot_process *process, uint64_t pc);

bool java_can_return(struct hotspot_process *process, struct trace *trace,
		     const struct java_caller *caller);

static inline bool java_try_caller(struct hotspot_process *process, struct trace *trace,
				   uint64_t cfa, bool saved_fp, struct java_caller *caller)
{
	return java_read_caller(trace, cfa, saved_fp, caller) &&
	       java_can_return(process, trace, caller);
}
