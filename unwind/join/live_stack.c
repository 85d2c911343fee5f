#include "unwind/join/live_stack.h"

#include <inttypes.h>

#include "core/base/file.h"
#include "core/base/remote_memory.h"
#include "unwind/rules/call_check.h"

/* A return address further below the cut is no guard: it may stay long after its frame ends. */
#define GUARD_REACH (8 * KIB)
#define GUARDS_ENOUGH 2

/* The window starts a little lower, as a frame's other slots lie just below its first read. */
#define WINDOW_LEAD 64
#define SMALLEST_PAGE 4096

struct live_stack {
	struct stack_view view;
	uint8_t *window;
	uint32_t tid;
	int error;
};

static bool move_window(struct stack_view *view, uint64_t address)
{
	struct live_stack *stack = container_of(view, struct live_stack, view);
	uint64_t base = address - MIN(address % SMALLEST_PAGE, WINDOW_LEAD);
	ssize_t size = remote_read(stack->tid, base, stack->window, LIVE_WINDOW_SIZE);

	stack->error = size < 0 ? errno : 0;
	view->base = base;
	view->size = size < 0 ? 0 : (size_t)size;
	return stack_holds(view, address);
}

void resume_point_set(struct resume_point *resume, uint32_t tid, const struct trace *cut)
{
	const struct trace_frame *last = &cut->frames[cut->count - 1];

	resume->tid = tid;
	resume->cursor = cut->cursor;
	resume->guard_count = 0;
	for (const struct trace_frame *frame = last;
	     frame > cut->frames && resume->guard_count < GUARDS_MAX; frame--) {
		uint64_t slot = frame[-1].return_slot;

		if (!slot || last->cfa - slot > GUARD_REACH)
			break;
		resume->guards[resume->guard_count].slot = slot;
		resume->guards[resume->guard_count++].address = frame->pc;
	}
}

static bool guards_match(const struct resume_point *resume, struct stack_view *view)
{
	for (uint32_t i = resume->guard_count; i--;) {
		uint64_t word;

		if (!stack_read(view, resume->guards[i].slot, &word) ||
		    arch_strip_return_address(word) != resume->guards[i].address)
			return false;
	}
	return true;
}

bool thread_is_blocked_at(uint32_t tid, const struct user_regs *regs)
{
	autofree char *state = file_read_text("/proc/%u/syscall", tid);
	autofree char *place = xasprintf(" 0x%" PRIx64 " 0x%" PRIx64 "\n", regs->value[ARCH_SP],
					 regs->value[ARCH_PC]);

	return state && ends_with(state, place);
}

bool could_have_called(const struct trace_frame *caller, const struct trace_frame *callee)
{
	return caller->form == RULE_SIGNAL || callee->form == RULE_SIGNAL ||
	       caller->form == RULE_FIBER_END ||
	       call_reaches(caller->dso, caller->offset, callee->dso, callee->offset) !=
		       CALL_IMPOSSIBLE;
}

/*
 * Above a huge frame there are no guards. Its return slot may by now belong to another call, or
 * hold a zero that looks like the end of a fiber but was never written.
 */
static bool is_plausible_without_guards(const struct trace *trace)
{
	return trace->count > 1 && trace->cursor.pc &&
	       could_have_called(&trace->frames[1], trace->frames);
}

enum live_walk live_stack_walk(const struct resume_point *resume, uint8_t window[LIVE_WINDOW_SIZE],
			       struct trace *trace)
{
	struct live_stack stack = {.view = {.bytes = window, .move = move_window},
				   .window = window,
				   .tid = resume->tid};

	trace->stack = &stack.view;
	trace->regs = NULL;
	trace->cursor = resume->cursor;

	bool whole = guards_match(resume, &stack.view) && trace_run(trace) == STACK_WHOLE &&
		     (resume->guard_count >= GUARDS_ENOUGH || is_plausible_without_guards(trace));

	trace->stack = NULL;
	if (stack.error == ESRCH)
		return LIVE_WALK_EXITED;
	if (remote_read_is_denied(stack.error))
		return LIVE_WALK_DENIED;
	return whole ? LIVE_WALK_WHOLE : LIVE_WALK_MISMATCH;
}
