/* Decides, from one process's walks, whether and how far instant reads follow its stacks. */
#pragma once

#include "unwind/join/switch_planner.h"

/* A zeroed struct has no plan. */
struct stack_planner {
	struct stack_plan plan;
	uint32_t top_count, added_links;
	bool has_changed; /* its user clears this, and `plan.is_extended` */
	uint64_t created; /* when the analyser first saw a need; the copy grows only after that */
	uint64_t last_need;
	uint64_t first_need, counted_since;
	uint32_t walks, cuts;
	uint64_t switch_cuts, walks_since_count;
	struct switch_planner switches;
};

/* Whether a process that has no plan should get one after this walk. */
bool walk_needs_stack_plan(const struct walk *walk);

void stack_planner_note(struct stack_planner *planner, const struct walk *walk, uint64_t time);

/* Whether the process's stacks have fitted the copy for so long that the plan should end. */
bool stack_planner_is_idle(const struct stack_planner *planner, uint64_t time);
