#include "unwind/join/other_stacks.h"

#include "core/base/remote_memory.h"

#define WORD sizeof(uint64_t)
#define RBX 3

/* A pointer to a stack is at most a frame below the return address there. */
#define POINTED_FRAME_MAX 1024
#define SEARCHED_WORDS 8

#define LATE_BLOCKS_MAX 256

/*
 * OCaml keeps its stack pointer in rbx while it calls a small C function, which may have pushed it.
 * This only chooses what to read, so a wrong result cannot make a wrong frame.
 */
static void find_pointer(const struct outer_stack *stack, struct walk_switches *switches)
{
	const struct trace *trace = stack->trace;
	uint64_t left = trace->switches.left, target = trace->switches.entered, word;
	struct stack_view copy = {stack->copy.base, stack->copy.bytes, stack->copy.size};

	if (ARCH_HAS_LINK_REGISTER)
		return;
	for (uint64_t slot = left - WORD; left - slot <= SEARCHED_WORDS * WORD; slot -= WORD) {
		if (stack_read(&copy, slot, &word) && target - word < POINTED_FRAME_MAX) {
			switches->pointer = (struct other_stack){slot, .kind = OTHER_BY_SLOT};
			switches->sp = word;
			return;
		}
	}
	if (regs_has(trace->regs, RBX) && target - trace->regs->value[RBX] < POINTED_FRAME_MAX) {
		switches->pointer = (struct other_stack){left, .kind = OTHER_BY_REGISTER};
		switches->sp = trace->regs->value[RBX];
	}
}

static void describe_go(const struct trace_frame *frame, struct walk_switches *switches)
{
	uint64_t address;

	if (!dso_offset_to_address(frame->dso, frame->offset, &address))
		return;
	switches->go = frame->dso;
	switches->go_bias = frame->pc - frame->is_return - address;
}

void other_stacks_describe(const struct outer_stack *stack, enum stack_status status, uint32_t tid,
			   struct walk_switches *switches)
{
	const struct trace *trace = stack->trace;
	const struct trace_switches *made = &trace->switches;

	memset(switches, 0, offsetof(struct walk_switches, words));
	switches->tid = tid;
	switches->is_blocked = !regs_has(trace->regs, ARCH_FP);
	if (made->go_frame) {
		describe_go(made->go_frame, switches);
		return;
	}
	switches->sp = made->entered;
	if (made->slot)
		switches->pointer = (struct other_stack){made->slot, .kind = OTHER_BY_SLOT};
	else if (made->entered)
		find_pointer(stack, switches);
	switches->is_end_known = made->second_left || !stack_is_cut(status);
	if (switches->is_end_known)
		switches->end =
			made->second_left ? made->second_left + SWITCH_FRAME_MAX : trace->cursor.sp;
	else
		switches->end = status == STACK_OTHER_STACK ? stack->missed + WORD : 0;

	uint32_t served = switches->pointer.address ? 1 : 0;

	for (uint32_t i = 0; i < stack->wanted_count; i++)
		if (stack->wanted[i].switches > served)
			switches->words[switches->word_count++] = stack->wanted[i].address;
}

struct late_stack {
	struct stack_view view;
	struct outer_stack *sampled;
	uint32_t tid, blocks;
	uint8_t block[OTHER_BLOCK];
};

static bool move_late_view(struct stack_view *view, uint64_t address)
{
	struct late_stack *late = container_of(view, struct late_stack, view);
	struct stack_view *sampled = &late->sampled->view;
	uint64_t start = address - address % OTHER_BLOCK;

	if (sampled->move(sampled, address))
		*view = (struct stack_view){sampled->base, sampled->bytes, sampled->size,
					    view->move};
	else if (late->blocks++ < LATE_BLOCKS_MAX &&
		 remote_read(late->tid, start, late->block, OTHER_BLOCK) == OTHER_BLOCK)
		*view = (struct stack_view){start, late->block, OTHER_BLOCK, view->move};
	return stack_holds(view, address);
}

bool other_stacks_explore(struct outer_stack *stack, struct trace *trace, uint32_t tid,
			  struct walk_switches *switches)
{
	struct late_stack late = {{.move = move_late_view}, stack, tid};

	trace->stack = &late.view;

	enum stack_status status = trace_run(trace);

	if (trace->switches.count)
		other_stacks_describe(stack, status, tid, switches);
	trace->stack = NULL;
	return trace->switches.count;
}
