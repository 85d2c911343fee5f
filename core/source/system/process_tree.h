/* Finds the descendants of processes, and signals them without mistaking a reused pid. */
#pragma once

#include "core/base/vec.h"

struct tree_process {
	uint32_t pid, parent_pid;
	uint64_t start_time; /* in clock ticks; with the pid, it identifies the process */
	bool has_exited;     /* a zombie with no thread left */
};

typedef VEC(struct tree_process) process_tree;

bool process_tree_read(uint32_t pid, struct tree_process *process);

/*
 * Replaces the tree by those of its processes that still exist, and all of their descendants,
 * parents first. With `adds_own_children`, each child of ours belongs to it too.
 */
void process_tree_update(process_tree *tree, bool adds_own_children);

bool process_tree_has(const process_tree *tree, const struct tree_process *process);

/* Returns false if the process is gone, or may not be signalled. */
bool process_tree_signal(const struct tree_process *process, int number);
