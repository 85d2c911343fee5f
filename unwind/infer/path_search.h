/* Follows the paths from one address through machine code, the most trustworthy first. */
#pragma once

#include "core/base/map.h"
#include "core/base/vec.h"
#include "unwind/infer/machine_state.h"

/* The code to search. `read` gives an empty result for an address that is not part of it. */
struct code_source {
	struct code (*read)(struct code_source *source, uint64_t address);
};

#define PATH_CALLS_MAX 4

struct passed_call {
	struct value sp;
	uint64_t target;
};

struct path {
	uint64_t pc;
	uint64_t last; /* the instruction before `pc` on this path */
	uint32_t cost;
	bool is_doubtful;    /* it passed a jump table, or what may be the end of a function */
	bool is_far;	     /* its last long jump led to below its start, where cold code lies */
	bool has_popped;     /* the last change of sp since any call raised it */
	unsigned call_count; /* of the calls in a row with one sp, only the last is listed */
	struct passed_call calls[PATH_CALLS_MAX];
	struct machine_state state; /* last, since only its used part is copied */
};

struct path_search {
	struct code_source *source;
	uint64_t goal;	 /* where a path ends; 0 if it ends by leaving the function */
	uint32_t budget; /* in instructions */

	/* With a goal: */
	bool is_goal_return; /* only the call before it reaches it: a jump may have less pushed */
	bool needs_aligned_calls; /* a path ends at a call that the ABI would not allow */

	bool is_incomplete; /* some code that can be reached was not searched */
	uint64_t left_to;   /* the first jump's target that is outside the source */

	uint64_t start;
	VEC(struct path *) pending;
	struct map visited; /* the starts of blocks */
	struct path *at_table_jump;
};

/* Set the fields up to `needs_aligned_calls` first. `follows_call`: `pc` is a return address. */
void path_search_start(struct path_search *search, uint64_t pc, bool follows_call);
void path_search_free(struct path_search *search);

enum path_end {
	PATH_NONE, /* there are no more */
	PATH_GOAL,
	PATH_RETURN,	/* `path` is as after it */
	PATH_TAIL_CALL, /* `path` is as after the callee's return */
	PATH_INDIRECT,	/* `path` is as after the jump, which may be a return or a tail call */
};

enum path_end path_search_next(struct path_search *search, struct path *path);

/* The instruction at an address. */
static inline struct effects effects_at(struct code_source *source, uint64_t address)
{
	struct code code = source->read(source, address);

	return code.at ? arch_effects(&code) : (struct effects){0};
}
