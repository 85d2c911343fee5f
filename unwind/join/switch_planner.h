/* Keeps a stack plan's list of the other stacks that a process's threads have lately needed. */
#pragma once

#include "unwind/walk/walk.h"

/* A zeroed struct is empty. */
struct switch_planner {
	uint64_t last_used[OTHER_STACKS];
	uint64_t next_sweep;
	bool has_seen_go;
};

/* Returns whether the plan has changed. */
bool switch_planner_note(struct switch_planner *planner, struct stack_plan *plan,
			 const struct walk_switches *switches, uint64_t time);
