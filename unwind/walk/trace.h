/* The state of one pass up a stack, from the leaf outward, shared by all stepping methods. */
#pragma once

#include "unwind/arch/code.h"
#include "unwind/rules/rule_cache.h"
#include "unwind/walk/walk.h"

/* Stack memory: a sample's copy, or a window that moves over that and the pages beyond it. */
struct stack_view {
	uint64_t base;
	const uint8_t *bytes;
	size_t size;
	bool (*move)(struct stack_view *view, uint64_t address); /* NULL for a copy */
};

static inline bool stack_holds(const struct stack_view *view, uint64_t address)
{
	return view->size >= sizeof(uint64_t) &&
	       address - view->base <= view->size - sizeof(uint64_t);
}

static inline bool stack_read(struct stack_view *view, uint64_t address, uint64_t *value)
{
	if (unlikely(!stack_holds(view, address)) && !(view->move && view->move(view, address)))
		return false;
	memcpy(value, view->bytes + (address - view->base), sizeof(*value));
	return true;
}

/* The few registers that nearly every frame can be stepped with. */
struct cursor {
	uint64_t pc, sp, fp;
	uint64_t link;	  /* the link register, or 0 if that is unknown or there is none */
	bool is_return;	  /* `pc` is a return address, and not where the thread was stopped */
	bool fp_unknown;  /* the sample had none, and no frame so far has saved it */
	bool sp_is_floor; /* only a lower bound, as after a frame pointer on aarch64 */
	bool by_guess;	  /* reached with no unwind information */
};

struct trace_frame {
	struct dso *dso;
	uint64_t offset;
	uint64_t pc;
	uint64_t cfa; /* 0 if unknown */
	uint32_t into_function;
	uint8_t form;
	bool is_return;
	const struct script_scope *scope; /* what it runs, if a stepper named it */
};

/*
 * Identifies the frame's function: its start address if that is known, or else the pc. All of an
 * interpreter's frames have the same few pcs, so the scope counts too.
 */
static inline uint64_t frame_function(const struct trace_frame *frame)
{
	return frame->pc - frame->is_return - frame->into_function + (uintptr_t)frame->scope;
}

/* The most that a function which switches stacks keeps at the top of the new one. */
#define SWITCH_FRAME_MAX 96

/* How a trace has gone from one stack to another. */
struct trace_switches {
	uint32_t count;		       /* includes one that could not be completed */
	uint32_t first_frame;	       /* the number, from 1, of the frame that made the first */
	uint64_t left;		       /* the stack pointer in that frame */
	uint64_t slot;		       /* where the first stack has the second's pointer, or 0 */
	uint64_t entered, second_left; /* the part of the second stack; 0 if unknown */

	const struct trace_frame *go_frame; /* the last of Go's that switched, or NULL */
	struct go_reading go;		    /* as it was when the current frame was called */
};

struct trace {
	struct rule_cache *rules;
	struct libunwind *libunwind;
	enum unwind_method method;

	struct address_map *map;
	struct frame_stepper *stepper; /* or NULL */
	uint64_t time;
	struct stack_view *stack;
	const struct user_regs *regs;  /* in the first frame */
	const struct reading *reading; /* or NULL */
	struct trace_switches switches;

	struct cursor cursor;	    /* in the last frame */
	struct trace_frame *frames; /* leaf first */
	uint32_t count, capacity;

	/* The last frame that the stepper stepped, by its number from 1, and the cursor in it. */
	uint32_t last_stepped;
	struct cursor last_stepped_cursor;
};

/* A step returns this, or else the `enum stack_status` with which the trace ends. */
#define STEPPED STACK_STATUS_COUNT
#define NOT_STEPPED (STACK_STATUS_COUNT + 1)

/*
 * It is asked about each frame that has no rule, and returns NOT_STEPPED for code that it does not
 * know. If the copy ends before it can name a frame, it leaves the frame's `cfa` at 0.
 */
struct frame_stepper {
	enum stack_status (*step)(struct frame_stepper *stepper, struct trace *trace,
				  struct trace_frame *frame);
};

/* Moves the cursor to a caller. */
static inline void cursor_return(struct cursor *cursor, uint64_t address, uint64_t sp, uint64_t fp)
{
	*cursor = (struct cursor){
		.pc = arch_strip_return_address(address), .sp = sp, .fp = fp, .is_return = true};
}

static inline const struct cached_rule *trace_rule(struct trace *trace, uint64_t pc, bool is_return)
{
	return rule_cache_find(trace->rules, trace->map, address_map_version(trace->map), pc,
			       is_return);
}

/* Fills `frames`, starting at the cursor. */
enum stack_status trace_run(struct trace *trace);

/* Fills `frames` from a list of addresses, without stepping. */
enum stack_status trace_adopt(struct trace *trace, const uint64_t *addresses, size_t count);
