/* Finds the code object at an address of generated code. */
#pragma once

#include "core/runtime/v8/v8_frame_state.h"
#include "core/runtime/v8/v8_functions.h"

#define BASELINE_PROLOGUE_MAX 20

enum v8_code_kind {
	V8_BUILTIN, /* and any other code that is not one function's own */
	V8_REGEXP,

	/* V8's own numbers for these are in this order too. */
	V8_BASELINE,
	V8_MAGLEV,
	V8_TURBOFAN,
};

struct v8_code {
	enum v8_code_kind kind;
	uint64_t start, end;
	uint64_t object;		 /* the Code */
	struct position_table positions; /* of optimised code */

	uint64_t identity;
	uint64_t checked;   /* by clock_now */
	uint64_t last_seen; /* once it is gone: the last check that it passed */
	bool is_gone;
};

/* An instruction that is about to run, or a return address. */
struct v8_site {
	struct v8_code *code; /* NULL outside V8's heap */
	uint64_t pc;
	bool is_return;
	struct v8_frame frame;
	uint64_t next_search; /* for its code, after a long one that failed */

	const struct script_scope *scope;   /* see v8_scopes.h */
	const struct v8_function *function; /* whose baseline code that scope is for */
};

/* Baseline code first calls a builtin, which builds its frame. */
static inline bool v8_is_baseline_prologue(const struct v8_site *site)
{
	return site->code && site->code->kind == V8_BASELINE &&
	       site->pc - site->code->start <= BASELINE_PROLOGUE_MAX;
}

/* It lasts until the next sample. Only code that `is_generated` is looked for in the heap. */
never_null struct v8_site *v8_site(struct v8_process *process, uint64_t pc, bool is_return,
				   bool is_generated);

#define OUTERMOST_FUNCTION (-1)

/* One of optimised code's functions, by its index in the literals of that DeoptimizationData. */
struct v8_function *v8_inlined_function(struct v8_process *process, uint64_t data, int32_t literal);
